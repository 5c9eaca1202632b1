#!/usr/bin/env bash
# Installs the real programs that the tests run against, if any is missing. For Debian and its relatives.
set -euo pipefail
cd "$(dirname "$0")/.."
export PATH="$PWD/dist/tools/bin:$PATH:/usr/sbin"
sudo=$([ "$(id -u)" = 0 ] || echo sudo)

missing=()
for need in bwrap:bubblewrap chromium:chromium sshd:openssh-server ssh:openssh-client git:git python3:python3 \
  openssl:openssl nsenter:util-linux curl:curl unzip:unzip ps:procps ip:iproute2 zsh:zsh fish:fish \
  go:golang-go cargo:cargo npm:npm; do
  command -v "${need%:*}" >/dev/null || missing+=("${need#*:}")
done
python3 -m pip --version >/dev/null 2>&1 || missing+=(python3-pip)
# Debian keeps the server's programs off the PATH.
command -v initdb >/dev/null || compgen -G '/usr/lib/postgresql/*/bin/initdb' >/dev/null || missing+=(postgresql)
if [ ${#missing[@]} -gt 0 ]; then
  $sudo apt-get update -qq
  $sudo env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq "${missing[@]}"
fi

# Debian has no PowerShell.
if ! command -v pwsh >/dev/null; then
  if ! command -v micromamba >/dev/null; then
    echo "The tests need PowerShell: put pwsh on the PATH, or micromamba to install it with." >&2
    exit 1
  fi
  micromamba create -y -q -p "$PWD/dist/tools" -c conda-forge powershell
fi
