name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  ci:
    runs-on: ubuntu-24.04
    container: debian:12
    timeout-minutes: 90
    steps:
      - name: Install what the checkout and the scripts start from
        run: apt-get update -qq && apt-get install -y -qq --no-install-recommends ca-certificates git g++ python3
      - uses: actions/checkout@v4
      - uses: actions/cache@v4
        with:
          path: |
            ~/.cache/ccache
            ~/.cache/graphfit/tidy
          key: ci-${{ github.sha }}
          restore-keys: ci-
      - run: git config --global --add safe.directory "$GITHUB_WORKSPACE" && .ci/run
