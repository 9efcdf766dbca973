# hotshard and redis-server. From the top of the checkout:
#
#   docker build -f docker/Dockerfile -t hotshard .
ARG RUST_IMAGE=rust:1.100-slim-bookworm
ARG BASE_IMAGE=debian:bookworm-slim

FROM ${RUST_IMAGE} AS build
WORKDIR /build
# The dependencies get a layer of their own, which a change to the sources leaves in the cache.
# The manifest's [[targets]] are cut, because the tests and benches are not here.
COPY Cargo.toml Cargo.lock ./
RUN sed -i '/^\[\[/,/^$/d' Cargo.toml \
    && mkdir src \
    && echo 'fn main() {}' >src/main.rs \
    && touch src/lib.rs \
    && cargo build --release --locked
COPY scenarios scenarios
COPY src src
# COPY keeps the files' times, and cargo would take the stubs' build for the newer one.
RUN touch src/lib.rs src/main.rs \
    && cargo build --release --locked \
    && install --strip target/release/hotshard /usr/local/bin/

FROM ${BASE_IMAGE}
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates redis-server \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 1000 --no-create-home hotshard \
    && install -d -o hotshard -g hotshard /work
COPY LICENSE NOTICE /usr/share/doc/hotshard/
COPY --from=build /usr/local/bin/hotshard /usr/local/bin/
# A number, so that Kubernetes can tell that it is not root.
USER 1000:1000
WORKDIR /work
ENTRYPOINT ["hotshard"]
CMD ["--help"]
