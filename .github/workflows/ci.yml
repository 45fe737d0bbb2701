name: CI
on:
  push:
    branches: [main]
  pull_request:
permissions:
  contents: read
concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true
jobs:
  ci:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - uses: actions/setup-node@v4
        with:
          node-version: 22
      # Root installs packages and makes network namespaces. git works only in a checkout that its user owns.
      - run: |
          sudo chown -R root .
          sudo -H env "PATH=$PATH" .ci/run
      - if: always()
        run: sudo chown -R "$USER" .
