name: CI

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

defaults:
  run:
    shell: bash

jobs:
  checks:
    name: Tests and the packaging stage
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    container:
      image: debian:12
      # The tests make network namespaces, an overlay and a systemd of their own.
      options: --privileged --init
    steps:
      - name: Install what the scripts start from
        run: |
          apt-get update -qq
          apt-get install -qq -y --no-install-recommends ca-certificates curl bzip2 git python3 python3-venv
          git config --system --add safe.directory '*'
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
        with:
          micromamba-binary-path: /usr/local/bin/micromamba
          init-shell: none
      - uses: actions/cache@v4
        with:
          path: .cache
          key: checks-${{ hashFiles('installer/constraints.txt', 'tests/packaging/windows-git') }}
      - run: .ci/run

  linux:
    name: Linux installer
    # The bundle runs on this system's glibc and any later one.
    runs-on: ubuntu-22.04
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: |
          sudo apt-get update -qq
          sudo apt-get install -qq -y libgirepository1.0-dev libcairo2-dev
          pip install uv
      - run: python -m installer
      - name: Install it and run the demo
        run: |
          sudo apt-get install -qq -y ./dist/kithnet_*.deb
          kithnet demo
      - uses: actions/upload-artifact@v4
        with:
          name: linux
          path: dist/*.deb
          if-no-files-found: error

  windows:
    name: Windows installer and tests
    runs-on: windows-2025
    timeout-minutes: 40
    env:
      KITHNET_TESTS_THROWAWAY: "1"
      PYTHON: build/win32/environment/Scripts/python.exe
    steps:
      - run: git config --global core.autocrlf false
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: |
          choco install nsis --yes --no-progress
          pip install uv
      - run: python -m installer
      - uses: actions/upload-artifact@v4
        with:
          name: windows
          path: dist/*.exe
          if-no-files-found: error
      - name: Run the core tests, then install, upgrade and uninstall
        run: |
          uv pip install --python "$PYTHON" --constraint installer/constraints.txt --group dev
          "$PYTHON" -m tests.packaging.windows_core
          "$PYTHON" -m tests.packaging.older win32
          "$PYTHON" -m pytest -n 0 tests/packaging/test_windows_installer.py

  macos:
    name: macOS installer
    runs-on: macos-15
    timeout-minutes: 60
    env:
      CAN_SIGN: ${{ secrets.MACOS_CERTIFICATE != '' }}
      CAN_NOTARIZE: ${{ secrets.MACOS_CERTIFICATE != '' && secrets.APPLE_APP_PASSWORD != '' }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: pip install uv
      - name: Put the certificate in a keychain of this job's
        if: env.CAN_SIGN == 'true' && github.event_name != 'pull_request'
        env:
          CERTIFICATE: ${{ secrets.MACOS_CERTIFICATE }}
          CERTIFICATE_PASSWORD: ${{ secrets.MACOS_CERTIFICATE_PASSWORD }}
        run: |
          keychain=$RUNNER_TEMP/signing.keychain-db password=$(uuidgen)
          security create-keychain -p "$password" "$keychain"
          security set-keychain-settings -lut 7200 "$keychain"
          security unlock-keychain -p "$password" "$keychain"
          base64 --decode <<<"$CERTIFICATE" >"$RUNNER_TEMP/certificate.p12"
          security import "$RUNNER_TEMP/certificate.p12" -k "$keychain" -P "$CERTIFICATE_PASSWORD" -T /usr/bin/codesign
          rm "$RUNNER_TEMP/certificate.p12"
          security set-key-partition-list -S apple-tool:,apple: -k "$password" "$keychain" >/dev/null
          security list-keychains -d user -s "$keychain" login.keychain
          echo "MACOS_SIGNING_IDENTITY=Developer ID Application" >>"$GITHUB_ENV"
      - name: Store the notary's credentials
        if: env.CAN_NOTARIZE == 'true' && github.event_name != 'pull_request'
        env:
          APPLE_ID: ${{ secrets.APPLE_ID }}
          APPLE_TEAM_ID: ${{ secrets.APPLE_TEAM_ID }}
          APPLE_APP_PASSWORD: ${{ secrets.APPLE_APP_PASSWORD }}
        run: |
          xcrun notarytool store-credentials kithnet \
            --apple-id "$APPLE_ID" --team-id "$APPLE_TEAM_ID" --password "$APPLE_APP_PASSWORD"
          echo "MACOS_NOTARY_PROFILE=kithnet" >>"$GITHUB_ENV"
      - run: python -m installer
      - uses: actions/upload-artifact@v4
        with:
          name: macos
          path: dist/*.dmg
          if-no-files-found: error
      - name: Run the demo
        run: build/darwin/Kithnet.app/Contents/MacOS/kithnet demo
