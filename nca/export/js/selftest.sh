#!/bin/sh
# Builds nca.wasm, runs the level in Node, and prints its checksum.
set -e
cd "$(dirname "$0")"
sh build.sh
exec node selftest.js
