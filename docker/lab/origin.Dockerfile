# MariaDB, with an empty database `shop` in which hotshard makes its tables.
ARG BASE_IMAGE=debian:bookworm-slim

FROM ${BASE_IMAGE}
RUN apt-get update \
    && apt-get install -y --no-install-recommends mariadb-server-core mariadb-client-core \
    && rm -rf /var/lib/apt/lists/* \
    && install -d -o nobody /data
USER nobody
WORKDIR /data
RUN mariadb-install-db --no-defaults --datadir=/data/db --skip-test-db --force \
        --innodb-log-file-size=8M \
    && echo 'CREATE DATABASE IF NOT EXISTS shop;' >init.sql \
    && echo 'CREATE USER IF NOT EXISTS shop;' >>init.sql \
    && echo 'GRANT ALL ON shop.* TO shop;' >>init.sql
CMD ["mariadbd", "--no-defaults", "--datadir=/data/db", "--socket=/data/socket", \
    "--init-file=/data/init.sql", "--skip-name-resolve", "--max-connections=1000"]
