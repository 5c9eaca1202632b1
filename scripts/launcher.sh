#!/bin/sh
# Tenon, packed. The first run unpacks the two archives that follow this script into the user's cache.

# Code is run from the cache, so it must be this user's alone. With no home to write to, it goes among the temp files.
usable() {
  [ -d "$1" ] || (PATH="$PATH:/usr/bin:/bin" && umask 077 && mkdir -p "$1") 2>/dev/null || return
  [ -O "$1" ] && { [ -d "$1/@APP@" ] || [ -w "$1" ]; } && cache=$1
}
[ -d "${HOME:-}" ] || [ ! -e "${HOME:-}" ] || unset HOME # Deno cannot start with a HOME such as /dev/null.
case ${XDG_CACHE_HOME:-} in /*) base=$XDG_CACHE_HOME ;; *) base=${HOME:+$HOME/.cache} ;; esac
if ! { [ -n "$base" ] && usable "$base/tenon"; }; then
  spare="${TMPDIR:-/tmp}/tenon-cache-$(PATH="$PATH:/usr/bin:/bin" && id -u)"
  if [ -L "$spare" ] || ! usable "$spare"; then
    echo "tenon: there is nowhere to unpack; set XDG_CACHE_HOME to a folder of your own." >&2
    exit 1
  fi
fi

# NAME FILE_COUNT. Whether a folder has all its files, none changed since it was unpacked. It starts no program.
whole() {
  stamp=$cache/$1/.whole count=$2
  set -- "$cache/$1"/*
  [ -s "$stamp" ] && [ -s "$1" ] && [ $# -eq "$count" ] || return
  [ "$1" != "$cache/@RUNTIME@/@DENO@" ] || [ -x "$1" ] || return
  for file; do
    [ "$file" -nt "$stamp" ] && return 1
  done
  return 0
}

# NAME FILE_COUNT FIRST_BYTE LENGTH. Unpacks in private and renames, so that first runs side by side are safe.
unpack() (
  whole "$1" "$2" && exit
  PATH="$PATH:/usr/bin:/bin"
  umask 077
  stage=$(mktemp -d "$cache/.new-XXXXXX") || exit
  trap 'rm -rf "$stage"' EXIT
  mkdir "$stage/$1"
  if ! tail -c "+$3" "$0" | head -c "$4" | tar -xzomf - -C "$stage/$1" 2>/dev/null; then
    echo "tenon: cannot unpack $0 into $cache: the file is cut short, or the disk is full." >&2
    exit 1
  fi
  echo >"$stage/$1/.whole" # Last, and not empty, so that a power cut which loses the others' content loses its own.
  if [ -e "$cache/$1" ] && ! whole "$1" "$2"; then mv "$cache/$1" "$stage/damaged" 2>/dev/null; fi
  mv "$stage/$1" "$cache/" 2>/dev/null || [ -d "$cache/$1" ]
)

# Each start marks its two folders. What has not been started for 30 days goes when another version arrives.
# The marks are not truncated, which would have the file system flush them.
mark() {
  echo 2>/dev/null 1<>"$cache/@RUNTIME@.used"
  echo 2>/dev/null 1<>"$cache/@APP@.used"
}
prune() (
  PATH="$PATH:/usr/bin:/bin"
  cd "$cache" || exit
  find . -maxdepth 1 \( -name '*.used' -mtime +30 -o -name '.new-*' -mmin +60 \) | while read -r old; do
    rm -rf "${old%.used}" "$old"
  done
)

mark
if ! whole @RUNTIME@ 1 || ! whole @APP@ @APP_FILES@; then
  prune
  unpack @RUNTIME@ 1 @RUNTIME_RANGE@ && unpack @APP@ @APP_FILES@ @APP_RANGE@ || exit 1
fi
DENO_DIR="$cache/@APP@/.deno" DENO_NO_UPDATE_CHECK=1 DENO_DISABLE_NODE_SHIM=1 \
  exec "$cache/@RUNTIME@/@DENO@" run -A --quiet --no-prompt --no-config --no-lock --cached-only @FLAGS@ "$cache/@APP@/mod.js" "$@"
