#!/bin/sh
# Installs Tenon for Linux or macOS into ~/.local/bin, or into TENON_INSTALL_DIR. The release fills in its own address.
set -eu

fail() {
  echo "Tenon was not installed: $1" >&2
  exit 1
}

# In a function, so that a download which is cut short runs nothing.
main() {
  release=${TENON_RELEASE_URL:-@RELEASE@}
  folder=${TENON_INSTALL_DIR:-$HOME/.local/bin}
  case $(uname -s) in
    Linux) system=unknown-linux-gnu ;;
    Darwin) system=apple-darwin ;;
    *) fail "this script is for Linux and macOS. On Windows, unpack the release's archive, or use WSL." ;;
  esac
  case $(uname -m) in
    x86_64 | amd64) target=x86_64-$system ;;
    aarch64 | arm64) target=aarch64-$system ;;
    *) fail "there is no build for $(uname -m)." ;;
  esac

  stage=$(mktemp -d)
  trap 'rm -rf "$stage"' EXIT
  curl -fsSL "$release/SHA256SUMS" -o "$stage/sums" || fail "cannot download $release/SHA256SUMS."
  line=$(grep -E "  tenon-[^/ ]*-$target-packed\.tar\.gz$" "$stage/sums") ||
    line=$(grep -E "  tenon-[^/ ]*-$target\.tar\.gz$" "$stage/sums") ||
    fail "this release has no build for $target."
  name=${line##* }
  curl -fsSL "$release/$name" -o "$stage/archive" || fail "cannot download $release/$name."
  sum=$(sha256sum "$stage/archive" 2>/dev/null || shasum -a 256 "$stage/archive")
  [ "${sum%% *}" = "${line%% *}" ] || fail "$name does not match its checksum. Try again; it may have been cut short."

  tar -xzf "$stage/archive" -C "$stage" ./tenon
  # Staged and renamed, since the old file may be running.
  { mkdir -p "$folder" && install -m 755 "$stage/tenon" "$folder/.tenon-new" && mv -f "$folder/.tenon-new" "$folder/tenon"; } ||
    fail "cannot write in $folder. Set TENON_INSTALL_DIR to a folder of your own."
  echo "Installed $folder/tenon, from $name."
  case :$PATH: in
    *:"$folder":*) echo "Next: tenon doctor" ;;
    *) echo "Add $folder to your PATH, then run: tenon doctor" ;;
  esac
}

main
