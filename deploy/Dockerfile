# Build from the repository's root:  docker build -f deploy/Dockerfile -t wasmwright .

FROM rust:1.95-trixie AS build
# Debian removes old package versions from its mirrors, and a browser must take its security fixes.
# hadolint ignore=DL3008
RUN apt-get update && apt-get install -y --no-install-recommends \
        clang-19 libclang-rt-19-dev-wasm32 llvm-19 nodejs npm wasi-libc \
    && rm -rf /var/lib/apt/lists/* \
    && rustup target add wasm32-wasip1
WORKDIR /src
COPY . .
RUN npm ci --omit=dev && cargo build --profile dist --locked

FROM debian:trixie-slim
# hadolint ignore=DL3008
RUN apt-get update \
    && apt-get install -y --no-install-recommends \
        ca-certificates chromium-headless-shell fonts-liberation fonts-noto-color-emoji tini \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --no-create-home --home-dir /tmp wasmwright
COPY --from=build /src/target/dist/wasmwright /usr/local/bin/

# As an ordinary user Chromium keeps its own sandbox on, which needs user namespaces: see docs/serving.md.
USER 10001:10001
ENV WASMWRIGHT_LISTEN=0.0.0.0:8931 \
    WASMWRIGHT_ADMIN_LISTEN=0.0.0.0:9931 \
    WASMWRIGHT_TENANTS=/etc/wasmwright/tenants.toml
EXPOSE 8931 9931
# tini reaps the processes that a killed browser leaves behind.
ENTRYPOINT ["tini", "--", "wasmwright"]
CMD ["serve"]
