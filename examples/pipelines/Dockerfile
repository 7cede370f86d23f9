# Build this image in a folder that contains the .deb. The base image must be the same distribution
# release that the .deb was built on.
ARG BASE=debian:12-slim
FROM $BASE
COPY ztune_*.deb /tmp/
RUN apt-get update \
 && apt-get install -y --no-install-recommends ca-certificates /tmp/ztune_*.deb \
 && rm -rf /tmp/ztune_*.deb /var/lib/apt/lists/*
CMD ["ztune", "--help"]
