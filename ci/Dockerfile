# hopcheck and the shipped scenarios, for ci/indexed-job.yaml. `ci/release --image` builds it.
ARG BASE=debian:trixie-slim
FROM $BASE
# The SSH client is for an engine at ssh://.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates openssh-client \
    && rm -rf /var/lib/apt/lists/*
COPY hopcheck /usr/local/bin/hopcheck
COPY LICENSE /usr/share/doc/hopcheck/LICENSE
COPY scenarios /scenarios
WORKDIR /runs
ENTRYPOINT ["hopcheck"]
