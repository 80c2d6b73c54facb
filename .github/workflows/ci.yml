name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  everything:
    name: Tests, linters, sanitizers and emulation
    runs-on: ubuntu-24.04
    container: debian:12
    steps:
      - run: apt-get update -qq && apt-get install -y -qq curl git bzip2 make python3-dev python3-venv
      - uses: actions/checkout@v5
      - run: .ci/run

  test:
    name: Tests on ${{ matrix.system }}
    strategy:
      fail-fast: false
      matrix:
        system: [ubuntu-24.04-arm, macos-15]
    runs-on: ${{ matrix.system }}
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - run: make test

  wheels:
    name: Wheels on ${{ matrix.system }}
    strategy:
      fail-fast: false
      matrix:
        system: [ubuntu-24.04, ubuntu-24.04-arm, macos-15, windows-2025]
    runs-on: ${{ matrix.system }}
    steps:
      - uses: actions/checkout@v5
      - run: pipx run cibuildwheel --config-file tools/cibuildwheel.toml
      - uses: actions/upload-artifact@v4
        with:
          name: wheels-${{ matrix.system }}
          path: wheelhouse/*.whl

  benchmark:
    name: Speed beside LiteRT on Arm
    runs-on: ubuntu-24.04-arm
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - run: pip install . ai-edge-litert
      - run: |
          {
            echo '```'
            lscpu | grep 'Model name'
            pynn bench model pynn/_demo/*.tflite --against litert
            echo '```'
          } >>"$GITHUB_STEP_SUMMARY"
