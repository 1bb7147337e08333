# The checks that need nothing but this repository. `.ci/run` adds those that need the reference data.
name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

env:
  CARGO_INCREMENTAL: 0

jobs:
  lint:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          # The released examples come from the history.
          fetch-depth: 0
      - run: rustup toolchain install stable --profile minimal --component clippy,rustfmt && rustup default stable
      - run: git ls-files -z '*.rs' | xargs -0 rustfmt --check --edition 2024
      - run: cargo clippy --locked --workspace --all-targets -- -D warnings
      - run: cargo check --locked -p wavetap --no-default-features
      - run: cargo check --locked --manifest-path host/python/Cargo.toml --target-dir target
      - run: .ci/checks/fuzz
      - run: .ci/checks/rustdoc
      - run: .ci/checks/released-examples

  test:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - run: rustup toolchain install stable --profile minimal && rustup default stable
      - run: cargo run --locked -- demo
      - run: cargo test --locked

  oldest-rust:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - name: Install the rust-version of Cargo.toml
        run: |
          oldest=$(sed -n 's/^rust-version = "\(.*\)"/\1/p' Cargo.toml)
          rustup toolchain install "$oldest" --profile minimal
          rustup default "$oldest"
      - run: cargo check --locked --workspace
