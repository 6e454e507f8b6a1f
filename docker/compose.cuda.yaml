# Goes after compose.yaml, on a machine with NVIDIA's container toolkit.
services:
  parlance:
    image: parlance:cuda
    build:
      args:
        DEVICE: cuda
    deploy:
      resources:
        reservations:
          devices:
            - driver: nvidia
              count: 1
              capabilities: [gpu]
