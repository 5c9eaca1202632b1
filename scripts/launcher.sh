#!/bin/sh
# Tenon, packed. The first run unpacks the two archives that follow this script into the user's cache.
cache="${XDG_CACHE_HOME:-${HOME:-}/.cache}/tenon"

# NAME FIRST_BYTE LENGTH. Unpacks in private and renames, so that first runs side by side are safe.
unpack() (
  [ -d "$cache/$1" ] && exit
  PATH="$PATH:/usr/bin:/bin"
  umask 077
  if ! { mkdir -p "$cache" && stage=$(mktemp -d "$cache/.new-XXXXXX"); } 2>/dev/null; then
    echo "tenon: cannot unpack into $cache; set XDG_CACHE_HOME to a folder that you can write to." >&2
    exit 1
  fi
  trap 'rm -rf "$stage"' EXIT
  mkdir "$stage/$1"
  if ! tail -c "+$2" "$0" | head -c "$3" | tar -xzof - -C "$stage/$1" 2>/dev/null; then
    echo "tenon: cannot unpack $0 into $cache: the file is cut short, or the disk is full." >&2
    exit 1
  fi
  mv "$stage/$1" "$cache/" 2>/dev/null || [ -d "$cache/$1" ]
)

if [ ! -d "$cache/@RUNTIME@" ] || [ ! -d "$cache/@APP@" ]; then
  unpack @RUNTIME@ @RUNTIME_RANGE@ && unpack @APP@ @APP_RANGE@ || exit 1
fi
DENO_DIR="$cache/@APP@/.deno" DENO_NO_UPDATE_CHECK=1 exec "$cache/@RUNTIME@/@DENO@" run \
  -A --quiet --no-config --no-lock --cached-only @FLAGS@ "$cache/@APP@/mod.js" "$@"
