#!/bin/sh
# What a host's compiler and loader see: the header, the exported names and the needed libraries.
# shellcheck disable=SC2317 # the tests are called by name
set -u
library=$NEUROBATCH_LIBRARY
source=$NEUROBATCH_SOURCE

exports_are_the_listed_ones() {
    nm -D --defined-only "$library" | awk '{ print $3 }' | LC_ALL=C sort |
        diff "$source/tests/abi/exports.txt" -
}

needs_only_the_allowed_libraries() {
    needed=$(LC_ALL=C readelf -d "$library" | sed -n 's/.*(NEEDED).*\[\(.*\)\]/\1/p')
    [ -n "$needed" ] && ! echo "$needed" |
        grep -Ev '^(lib(jansson|c|m|dl|pthread|[at]san|ubsan)\.so|ld-linux|ld64\.so)'
}

is_never_unloaded() {
    readelf -d "$library" | grep -q NODELETE
}

# Batches are independent only if they share nothing that can change. These few are written once,
# but for the lock around a serial OpenBLAS, which is itself shared.
has_no_other_globals() {
    ! objdump -t "$library" | grep -E ' (O \.(data|bss)|\.t(data|bss))[[:space:]]' |
        grep -vE ' (_.*|completed.*|nothing.*|first_process|innermost|stack_(bottom|top)|has_keys?)$' |
        grep -vE ' (effects|once.*|serial_turn)$'
}

# compiles_as COMPILER LANGUAGE STANDARD
compiles_as() {
    printf '#include <neurobatch.h>\n#include <neurobatch.h>\n%s\n' \
        'int main(void) { nb_batch *batch; return nb_init(NB_ABI, 0, &batch) != NB_OK; }' |
        $1 -x "$2" -std="$3" -pedantic -Wall -Wextra -Werror -I"$source/include" -S -o - - |
        grep -qw nb_init
}

header_is_c99() {
    compiles_as "${CC:-cc}" c c99
}

header_is_cxx() {
    compiles_as "${CXX:-c++}" c++ c++11
}

passed=0 failed=0
for test in exports_are_the_listed_ones needs_only_the_allowed_libraries is_never_unloaded \
    has_no_other_globals header_is_c99 header_is_cxx; do
    if $test; then
        passed=$((passed + 1))
    else
        failed=$((failed + 1))
        echo "FAIL $test"
    fi
done
echo "$passed passed, $failed failed, 0 skipped"
exit $((failed > 0))
