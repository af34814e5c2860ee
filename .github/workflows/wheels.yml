name: Wheels

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

jobs:
  sdist:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version-file: .python-version
      - run: pip install build && python -m build --sdist
      - uses: actions/upload-artifact@v7
        with:
          name: sdist
          path: dist/*.tar.gz

  wheels:
    needs: sdist
    runs-on: ${{ matrix.runner }}
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm, macos-15, macos-15-intel, windows-2025]
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/download-artifact@v8
        with:
          name: sdist
      - run: tar -xzf ampdc-*.tar.gz --strip-components=1
      - uses: actions/setup-python@v7
        with:
          python-version: "3.15"
      # Match the libomp in scikit-learn's wheels: two versions in one process can crash it.
      - if: runner.os == 'macOS'
        uses: mamba-org/setup-micromamba@v3
        with:
          micromamba-root-path: /tmp/mamba
          environment-name: openmp
          create-args: llvm-openmp=11.1.0
      - run: pip install "cibuildwheel~=4.4"
      - run: cibuildwheel
      - uses: actions/upload-artifact@v7
        with:
          name: wheels-${{ matrix.runner }}
          path: wheelhouse/*.whl
