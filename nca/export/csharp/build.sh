#!/bin/sh
# Builds this machine's plug-in in Plugins/. CC names another compiler, and CFLAGS adds to its flags.
set -e
cd "$$(dirname "$$0")"
case $$(uname -s) in
    Darwin) name=libnca.dylib ;;
    MINGW* | MSYS*) name=nca.dll ;;
    *) name=libnca.so ;;
esac
case $$(uname -m) in
    x86_64 | amd64) vectors=-msse4.2 ;;
    *) vectors= ;;
esac
mkdir -p Plugins
$${CC:-cc} -O2 $$vectors $$CFLAGS -shared -fPIC Native~/nca.c -o Plugins/$$name || {
    echo "The plug-in was not built. It needs $advice." >&2
    exit 1
}
