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
        include:
          - { target: x86_64-unknown-linux-gnu, runner: ubuntu-24.04, test: true }
          - { target: aarch64-unknown-linux-gnu, runner: ubuntu-24.04-arm, test: true }
          - { target: x86_64-apple-darwin, runner: macos-15-intel, test: true }
          - { target: aarch64-apple-darwin, runner: macos-15, test: true }
          - { target: x86_64-pc-windows-msvc, runner: ubuntu-24.04, test: false, suffix: .exe }
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 40
    env:
      TARGET: ${{ matrix.target }}
      FILE: tenon${{ matrix.suffix }}
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: denoland/setup-deno@v2
        with:
          deno-version: ${{ env.DENO_VERSION }}
      - name: Install the sandbox
        if: matrix.test && runner.os == 'Linux'
        run: |
          sudo apt-get update
          sudo apt-get install -y bubblewrap tmux
          sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
      - name: Install tmux
        if: runner.os == 'macOS'
        run: brew install tmux
      - run: deno install --frozen
      - run: deno task build --compile --target "$TARGET"
      - name: Run the end-to-end suite on the compiled file
        if: matrix.test
        run: |
          test "$(dist/tenon --version)" = "tenon ${GITHUB_REF_NAME#v}"
          TENON_BIN="$PWD/dist/tenon" deno task test tests/e2e
      - name: Archive it with its licences and completions
        run: |
          mkdir -p package/completions
          cp "dist/$FILE" LICENSE package/
          deno run -A scripts/licences.ts > package/THIRD_PARTY_LICENCES.txt
          printf '\n\nDeno %s\n\n' "$DENO_VERSION" >> package/THIRD_PARTY_LICENCES.txt
          curl -fsSL "https://raw.githubusercontent.com/denoland/deno/v$DENO_VERSION/LICENSE.md" >> package/THIRD_PARTY_LICENCES.txt
          for shell in bash zsh fish; do deno run -A mod.ts completions "$shell" > "package/completions/tenon.$shell"; done
          tar -czf "tenon-$GITHUB_REF_NAME-$TARGET.tar.gz" -C package .
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: tenon-*.tar.gz
          if-no-files-found: error

  publish:
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - run: sha256sum tenon-*.tar.gz > SHA256SUMS
      - run: gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --verify-tag --generate-notes tenon-*.tar.gz SHA256SUMS
        env:
          GH_TOKEN: ${{ github.token }}
