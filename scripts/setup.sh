#!/usr/bin/env bash
# Installs the real programs that the tests run against, if any is missing and this user can. For Debian and its
# relatives. scripts/test.ts says what a program that is still missing means.
set -euo pipefail
cd "$(dirname "$0")/.."
export PATH="$PWD/dist/tools/bin:$PATH:/usr/sbin"
sudo=$([ "$(id -u)" = 0 ] || echo sudo)
can_install() { command -v apt-get >/dev/null && $sudo true 2>/dev/null; }

missing=()
for need in bwrap:bubblewrap chromium:chromium sshd:openssh-server ssh:openssh-client git:git python3:python3 \
  openssl:openssl nsenter:util-linux curl:curl unzip:unzip ps:procps ip:iproute2 zsh:zsh fish:fish \
  go:golang-go cargo:cargo npm:npm; do
  command -v "${need%:*}" >/dev/null || missing+=("${need#*:}")
done
python3 -m pip --version >/dev/null 2>&1 || missing+=(python3-pip)
# Debian keeps the server's programs off the PATH.
command -v initdb >/dev/null || compgen -G '/usr/lib/postgresql/*/bin/initdb' >/dev/null || missing+=(postgresql)
if [ ${#missing[@]} -gt 0 ] && can_install; then
  $sudo apt-get update -qq
  $sudo env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq "${missing[@]}"
fi

# Debian has no PowerShell.
if ! command -v pwsh >/dev/null && command -v micromamba >/dev/null; then
  micromamba create -y -q -p "$PWD/dist/tools" -c conda-forge powershell
fi
