#!/bin/sh
# Makes nca.wasm. WASM_CC names another clang, and CFLAGS adds to its flags.
set -e
cd "$$(dirname "$$0")"
$${WASM_CC:-clang} --target=wasm32-wasi -mexec-model=reactor -O2 -s \
    -msimd128 -mbulk-memory -mnontrapping-fptoint \
    '-DNCA_API=__attribute__((visibility("default")))' \
    -Wl,--export-dynamic,--export=malloc,--export=free,--stack-first,-z,stack-size=1048576 \
    $$CFLAGS c/nca.c -o nca.wasm || {
    echo "nca.wasm was not built. It needs $advice." >&2
    exit 1
}
