# syntax=docker/dockerfile:1
#   docker build --target cpu -t earsight .
#   docker build --target cuda -t earsight:cuda .
# Add --build-arg EXTRAS=,ray for a cluster.

FROM python:3.11-slim-bookworm AS source
ENV PIP_NO_CACHE_DIR=1
WORKDIR /src
COPY . .

# torch lives only in these stages. Its CPU build exports for either device.
FROM source AS exporter
RUN python scripts/install.py --cpu-torch /opt/export constraints.txt --no-compile ".[cpu,export]"

FROM exporter AS cpu-models
RUN /opt/export/bin/earsight export --device cpu --models /models

FROM exporter AS cuda-models
RUN /opt/export/bin/earsight export --device cuda --models /models

FROM source AS cpu-packages
ARG EXTRAS=
RUN python scripts/install.py /opt/earsight constraints.txt ".[cpu${EXTRAS}]"

FROM source AS cuda-packages
ARG EXTRAS=
RUN python scripts/install.py /opt/earsight constraints.txt ".[gpu${EXTRAS}]"

FROM python:3.11-slim-bookworm AS runtime
RUN apt-get update && apt-get install -y --no-install-recommends libasound2 libsrt1.5-gnutls wget && rm -rf /var/lib/apt/lists/*
# KubeRay starts Ray from a login shell, which sets its own PATH.
RUN useradd --uid 10001 --create-home earsight && echo 'PATH=/opt/earsight/bin:$PATH' > /etc/profile.d/earsight.sh
RUN install -d -o earsight -m 700 /var/lib/earsight
ENV PATH=/opt/earsight/bin:$PATH EARSIGHT_MODELS=/models XDG_STATE_HOME=/var/lib
VOLUME /var/lib/earsight
USER 10001
WORKDIR /etc/earsight
EXPOSE 50051 8464 9464
HEALTHCHECK --interval=15s --start-period=60s CMD ["earsight", "health", "--config", "earsight.toml"]
ENTRYPOINT ["earsight"]
CMD ["serve", "--config", "earsight.toml", "--host", "0.0.0.0", "--log-format", "json"]

FROM runtime AS cuda
ENV NVIDIA_VISIBLE_DEVICES=all NVIDIA_DRIVER_CAPABILITIES=compute,utility,video
COPY --from=cuda-packages /opt/earsight /opt/earsight
COPY --from=cuda-models /models /models
CMD ["serve", "--config", "earsight.toml", "--host", "0.0.0.0", "--log-format", "json", "--device", "cuda"]

FROM runtime AS cpu
COPY --from=cpu-packages /opt/earsight /opt/earsight
COPY --from=cpu-models /models /models
