name: release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

env:
  DENO_VERSION: 2.9.6

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        form: [packed, compiled]
        target: [x86_64-unknown-linux-gnu, aarch64-unknown-linux-gnu, x86_64-apple-darwin, aarch64-apple-darwin]
        include:
          - { target: x86_64-unknown-linux-gnu, runner: ubuntu-24.04 }
          - { target: aarch64-unknown-linux-gnu, runner: ubuntu-24.04-arm }
          - { target: x86_64-apple-darwin, runner: macos-15-intel }
          - { target: aarch64-apple-darwin, runner: macos-15 }
          - { target: x86_64-pc-windows-msvc, runner: ubuntu-24.04, form: compiled, suffix: .exe }
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 40
    env:
      TARGET: ${{ matrix.target }}
      FILE: tenon${{ matrix.suffix }}
      ARCHIVE: tenon-${{ github.ref_name }}-${{ matrix.target }}${{ matrix.form == 'packed' && '-packed' || '' }}.tar.gz
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: denoland/setup-deno@v2
        with:
          deno-version: ${{ env.DENO_VERSION }}
      - run: deno install --frozen
      - if: matrix.form == 'packed'
        run: deno task build --pack
      - if: matrix.form == 'compiled'
        run: deno task build --compile --target "$TARGET"
      - name: Check its version
        if: ${{ !matrix.suffix }}
        run: test "$(dist/tenon --version)" = "tenon ${GITHUB_REF_NAME#v}"
      - name: Run the end-to-end suite on it
        if: runner.os == 'Linux' && !matrix.suffix
        run: |
          sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
          TENON_BIN="$PWD/dist/tenon" deno task test tests/e2e
      - name: Run the end-to-end tests that need nothing of Linux
        if: runner.os == 'macOS'
        run: deno test -A --no-check --parallel tests/e2e/{acp,api,code,headless,sdk}_test.ts
      - name: Archive it with its licences and completions
        run: |
          mkdir -p package/completions
          cp "dist/$FILE" LICENSE package/
          deno run -A scripts/licences.ts > package/THIRD_PARTY_LICENCES.txt
          printf '\n\nDeno %s\n\n' "$DENO_VERSION" >> package/THIRD_PARTY_LICENCES.txt
          curl -fsSL "https://raw.githubusercontent.com/denoland/deno/v$DENO_VERSION/LICENSE.md" >> package/THIRD_PARTY_LICENCES.txt
          for shell in bash zsh fish; do deno run -A mod.ts completions "$shell" > "package/completions/tenon.$shell"; done
          tar -czf "$ARCHIVE" -C package .
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}-${{ matrix.form }}
          path: tenon-*.tar.gz
          if-no-files-found: error

  # A file that fails its tests is left out, and the others are published.
  publish:
    needs: build
    if: ${{ !cancelled() }}
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - name: Insist on the file that every change is tested on
        run: test -f "tenon-$GITHUB_REF_NAME-x86_64-unknown-linux-gnu-packed.tar.gz"
      - run: |
          sha256sum tenon-*.tar.gz > SHA256SUMS
          release="$GITHUB_SERVER_URL/$GITHUB_REPOSITORY/releases/download/$GITHUB_REF_NAME"
          sed "s|@RELEASE@|$release|" scripts/install.sh > install.sh
      - run: gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes tenon-*.tar.gz SHA256SUMS install.sh
        env:
          GH_TOKEN: ${{ github.token }}
