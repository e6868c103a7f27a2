name: CI

on:
  push:
    branches: [main]
  pull_request:
  workflow_call:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-24.04
    container:
      image: rust:1.95-bookworm
      # Something must reap the processes that a killed browser leaves.
      options: --init
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-node@v7
        with:
          node-version: 20
      - uses: Swatinem/rust-cache@v2
        with:
          shared-key: debian
      - run: .ci/run

  deny:
    runs-on: ubuntu-24.04
    strategy:
      matrix:
        manifest: [Cargo.toml, guest-js/engine/Cargo.toml]
    steps:
      - uses: actions/checkout@v7
      - uses: EmbarkStudios/cargo-deny-action@v2
        with:
          manifest-path: ${{ matrix.manifest }}
          rust-version: "1.95"
