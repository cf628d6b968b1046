# One image for the API, the workers and Redis. compose.yaml builds it from the repository's root.
FROM debian:stable-slim

RUN apt-get update \
    && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends \
        ca-certificates python3 python3-venv redis-server tini tzdata \
        gcc libc6-dev g++ make git default-jdk-headless nodejs golang-go rustc \
    && rm -rf /var/lib/apt/lists/*

COPY . /usr/src/nsjudge
RUN python3 -m venv /opt/nsjudge \
    && /opt/nsjudge/bin/pip install --no-cache-dir "/usr/src/nsjudge[s3]" \
    && ln -s /opt/nsjudge/bin/nsjudge /usr/local/bin/nsjudge

# A new volume takes its owner and mode from the folder that it covers.
RUN useradd --uid 10001 --user-group --home-dir /var/lib/nsjudge --shell /usr/sbin/nologin nsjudge \
    && install -d -o nsjudge -g nsjudge -m 700 /run/nsjudge /var/cache/nsjudge \
        /var/lib/nsjudge/redis /var/lib/nsjudge/server /var/lib/nsjudge/toolchains

COPY config/production.yaml /etc/nsjudge/config.yaml
COPY config/redis.conf /etc/nsjudge/redis.conf
COPY config/entrypoint /usr/local/bin/entrypoint

ENV NSJUDGE_CONFIG=/etc/nsjudge/config.yaml HOME=/var/lib/nsjudge
USER nsjudge
EXPOSE 8080
ENTRYPOINT ["/usr/local/bin/entrypoint"]
CMD ["nsjudge", "api", "--host", "0.0.0.0"]
