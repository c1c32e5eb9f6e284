#!/bin/sh
# Usage: test_abi_baseline.sh [--print]
# Compares the library's functions and types with tests/abi/baseline.abi. Additions pass; after one,
# renew the baseline with --print.
set -u
library=$NEUROBATCH_LIBRARY
baseline=$NEUROBATCH_SOURCE/tests/abi/baseline.abi
folder=$(mktemp -d) || exit
trap 'rm -r "$folder"' EXIT

# A type is public if its header is in the folder.
print_abi() {
    cp "$NEUROBATCH_SOURCE/include/neurobatch.h" "$folder"
    abidw --headers-dir "$folder" --drop-private-types \
        --no-architecture --no-comp-dir-path --no-corpus-path --no-elf-needed --no-show-locs \
        --short-locs --no-parameter-names --type-id-style hash --exported-interfaces-only "$library"
}

skip() {
    echo "SKIP the ABI's baseline: $1"
    echo "0 passed, 0 failed, 1 skipped"
    exit
}

[ "${1:-}" != --print ] || { print_abi; exit; }
command -v abidw >/dev/null || skip "abigail-tools is not installed"
readelf -S "$library" | grep -q debug_info || skip "the library was built without -g"
print_abi >"$folder/built.abi" || exit

# agrees_after SED_SCRIPT: whether the library agrees with the baseline as edited.
agrees_after() {
    sed "$1" "$baseline" >"$folder/baseline.abi"
    abidiff --no-added-syms "$folder/baseline.abi" "$folder/built.abi"
}

# The comparison must notice a member that has moved and a function that is gone.
if agrees_after '' &&
    ! agrees_after "s/offset-in-bits='96'/offset-in-bits='104'/" >/dev/null &&
    ! agrees_after s/nb_ridge/nb_gone/g >/dev/null; then
    echo "1 passed, 0 failed, 0 skipped"
else
    echo "0 passed, 1 failed, 0 skipped"
    exit 1
fi
