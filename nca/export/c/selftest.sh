#!/bin/sh
# Builds the library and its self-test, runs world.bin, and prints the checksum.
set -e
cd "$(dirname "$0")"
${CC:-cc} ${CFLAGS:--O2} nca.c selftest.c -o selftest
./selftest
