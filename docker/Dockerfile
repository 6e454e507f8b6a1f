# Build from the repository's root. `--build-arg DEVICE=cuda` makes the image for NVIDIA GPUs.
ARG DEVICE=cpu

FROM rust:1.100-bookworm AS binary
WORKDIR /source
COPY . .
RUN --mount=type=cache,target=/usr/local/cargo/registry,sharing=locked \
    --mount=type=cache,target=/source/target,sharing=locked \
    cargo install --locked --path . --root /opt/parlance

FROM debian:bookworm-slim AS system
# onnxruntime needs libstdc++, and cuDNN zlib.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates curl libstdc++6 tini zlib1g \
    && rm -rf /var/lib/apt/lists/*
# Parlance looks for onnxruntime in the cache, which is part of the image. So models have to go elsewhere.
ENV XDG_CACHE_HOME=/opt/cache \
    HF_HOME=/models

# A stage of its own keeps Python out of the image.
FROM system AS onnxruntime
RUN apt-get update \
    && apt-get install --yes --no-install-recommends python3-pip \
    && rm -rf /var/lib/apt/lists/*
COPY --from=binary /opt/parlance/bin/parlance /usr/local/bin/
ARG DEVICE
# The CUDA image gets both builds, so that it can still be told to use the CPU.
RUN --mount=type=cache,target=/opt/cache/pip \
    parlance models pull --runtime-only --device "$DEVICE"

FROM system
# A new volume takes its owner from the folder that it covers.
RUN groupadd --gid 10001 parlance \
    && useradd --uid 10001 --gid 10001 --create-home parlance \
    && install --directory --owner 10001 --group 10001 /data /models
COPY --from=onnxruntime /opt/cache/parlance /opt/cache/parlance
COPY --from=binary /opt/parlance/bin/parlance /usr/local/bin/
COPY LICENSE /usr/share/doc/parlance/
ARG DEVICE
# NVIDIA's container toolkit adds libcuda only for the capability "compute".
ENV PARLANCE_LISTEN=0.0.0.0:8080 \
    PARLANCE_DATA_DIR=/data \
    PARLANCE_DEVICE=$DEVICE \
    NVIDIA_DRIVER_CAPABILITIES=compute,utility
# Numbers, since Kubernetes cannot tell from a name that the user is not root.
USER 10001:10001
VOLUME ["/data", "/models"]
EXPOSE 8080
# The long start is for a first download. It ends with the first success.
HEALTHCHECK --start-period=30m --interval=10s --timeout=5s \
    CMD curl --fail --silent --show-error --noproxy '*' "http://$PARLANCE_LISTEN/ready" || exit 1
# Process 1 ignores the signals that it has no handler for, as a command or a server that is still starting has none.
ENTRYPOINT ["tini", "--", "parlance"]
CMD ["serve"]
