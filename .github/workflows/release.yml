# A tag such as v1.2.3 builds, tries and publishes every package. docs/building.md lists what to set up first.
name: Release

on:
  push:
    tags: ["v*"]
  # A rehearsal on main, which publishes nothing. It also fills the caches, which one tag cannot leave to the next.
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  check:
    uses: ./.github/workflows/ci.yml

  # The guest is built here, once, and travels in the .crate.
  portable:
    runs-on: ubuntu-24.04
    container: rust:1.95-bookworm
    steps:
      - uses: actions/checkout@v7
      - name: Check that the tag is the crate's version
        if: github.event_name == 'push'
        run: grep -qxF "version = \"${GITHUB_REF_NAME#v}\"" Cargo.toml
      - uses: actions/setup-node@v7
        with:
          node-version: 24
      - run: apt-get update -qq && apt-get install -qq python3-venv
      - uses: Swatinem/rust-cache@v2
        with:
          shared-key: debian
          save-if: false
      - run: scripts/package portable
      - uses: actions/upload-artifact@v7
        with:
          name: portable
          path: |
            target/dist/wasmwright-*
            target/dist/server.json
          if-no-files-found: error

  native:
    needs: portable
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm, macos-15, macos-15-intel, windows-2025]
    runs-on: ${{ matrix.runner }}
    env:
      RUSTUP_TOOLCHAIN: "1.95"
      # So that the binary needs no Visual C++ runtime.
      CARGO_TARGET_X86_64_PC_WINDOWS_MSVC_RUSTFLAGS: -C target-feature=+crt-static
    steps:
      - run: git config --global core.autocrlf false
      - uses: actions/checkout@v7
      - uses: actions/setup-node@v7
        with:
          node-version: 24
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --no-self-update
      - uses: Swatinem/rust-cache@v2
      - uses: actions/download-artifact@v8
        with:
          name: portable
          path: target/dist
      - run: scripts/package native
      - name: Install a browser, since this runner has none
        if: matrix.runner == 'ubuntu-24.04-arm'
        run: |
          npx --yes playwright@1.66.1 install-deps chromium
          target/packaging/npm-binary/wasmwright install-browser
      - run: scripts/try-packages
      - uses: actions/upload-artifact@v7
        with:
          name: ${{ matrix.runner }}
          path: target/dist/wasmwright-*-*
          if-no-files-found: error

  publish:
    if: github.event_name == 'push'
    needs: [check, native]
    runs-on: ubuntu-24.04
    environment: release
    permissions:
      contents: write
      id-token: write
    env:
      GH_TOKEN: ${{ github.token }}
      RUSTUP_TOOLCHAIN: "1.95"
    steps:
      - uses: actions/setup-node@v7
        with:
          node-version: 24
      - uses: actions/download-artifact@v8
        with:
          merge-multiple: true
          path: dist
      - name: GitHub
        working-directory: dist
        run: |
          sha256sum -- wasmwright-* >SHA256SUMS
          gh release view "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" ||
            gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --generate-notes ./*
      - name: npm, with the binaries before the package that needs them
        env:
          NPM_TOKEN: ${{ secrets.NPM_TOKEN }}
        run: |
          registry=$(npm config get registry)
          npm config set "${registry#https:}:_authToken" "$NPM_TOKEN"
          for package in dist/wasmwright-[a-z]*.tgz dist/wasmwright-[0-9]*.tgz; do
            # After a failure, the job can be run again.
            name=$(tar -xzOf "$package" package/package.json | jq -r '"\(.name)@\(.version)"')
            [ -n "$(npm view "$name" version 2>/dev/null)" ] || npm publish "./$package" --provenance --access public
          done
      - run: mkdir wheels && cp dist/*.whl wheels/
      - name: PyPI
        uses: pypa/gh-action-pypi-publish@release/v1
        with:
          packages-dir: wheels
          skip-existing: true
      - name: The crate
        env:
          CARGO_REGISTRY_TOKEN: ${{ secrets.CARGO_REGISTRY_TOKEN }}
        # Cargo publishes only from a folder, and refuses one that has the files which it adds itself.
        run: |
          rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --no-self-update
          mkdir crate && tar -xzf dist/*.crate -C crate --strip-components 1 && cd crate
          rm -f Cargo.toml.orig .cargo_vcs_info.json
          cargo publish --no-verify
      - name: The MCP registry, which looks the packages up
        run: |
          gh release download --repo modelcontextprotocol/registry --pattern mcp-publisher_linux_amd64.tar.gz --output - |
            tar -xz mcp-publisher
          ./mcp-publisher login github-oidc
          ./mcp-publisher publish dist/server.json
