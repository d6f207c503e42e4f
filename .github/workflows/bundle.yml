name: bundle

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  bundle:
    strategy:
      fail-fast: false
      matrix:
        # A Linux bundle needs a C library at least as new as the one it was built with.
        os: [ubuntu-22.04, windows-latest, macos-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 30
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version-file: .python-version
      - run: python -m pip install ".[heic,microscopy,raw]" pyinstaller
      - run: python packaging/bundle.py
      - name: Stack with the bundle
        run: |
          python -c "import shutil, sys; shutil.unpack_archive(sys.argv[1], 'unpacked')" dist/*
          unpacked/allsharp/allsharp demo
      - uses: actions/upload-artifact@v4
        with:
          name: allsharp-${{ matrix.os }}
          path: dist/*
