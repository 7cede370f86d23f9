# Build it in a folder that holds the .deb. The base must be the release that the .deb was made on.
ARG BASE=debian:12-slim
FROM $BASE
COPY ztune_*.deb /tmp/
RUN apt-get update \
 && apt-get install -y --no-install-recommends ca-certificates /tmp/ztune_*.deb \
 && rm -rf /tmp/ztune_*.deb /var/lib/apt/lists/*
CMD ["ztune", "--help"]
