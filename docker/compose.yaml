name: parlance

services:
  parlance:
    image: parlance:cpu
    build:
      context: ..
      dockerfile: docker/Dockerfile
    # No image is published, so one of this name in a registry would be a stranger's.
    pull_policy: never
    environment:
      PARLANCE_API_KEY: ${PARLANCE_API_KEY:?make one with `openssl rand -hex 32`}
    ports:
      # Only for this machine, since Parlance speaks plain HTTP.
      - 127.0.0.1:8080:8080
    volumes:
      - data:/data
      - models:/models
    read_only: true
    tmpfs:
      - /tmp
    cap_drop:
      - ALL
    security_opt:
      - no-new-privileges:true
    restart: unless-stopped
    # The server takes up to 25 s to finish its requests, and the default is 10 s.
    stop_grace_period: 30s

volumes:
  data:
  models:
