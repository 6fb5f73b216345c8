# shellcheck shell=sh
# What the tests of leak checking share.
# shellcheck source=tests/support/lib.sh
. "$(dirname "$0")/../support/lib.sh"

CGC=$BUILD/bin/cgc
# shellcheck disable=SC2034
PROGRAMS=$BUILD/tests/leak/programs

# compile SOURCE OUTPUT [FLAG...]: SOURCE counts from tests/leak.
compile() {
    source=$SOURCE/tests/leak/$1 output=$2 compiler=$CC
    shift 2
    [ "${source##*.}" = c ] || compiler=$CXX
    $compiler -g -fno-builtin -pthread -D_GNU_SOURCE -I"$SOURCE/tests" -o "$output" "$source" "$@"
}

# check [OPTION...] PROGRAM ARGUMENT...: leaves the files `report` and `report.json`.
check() {
    timeout 60 "$CGC" leaks --json report.json "$@" 2>report
}

# query JQ_FILTER
query() {
    need jq
    jq -r "$1" report.json
}

# Prints as in "direct 24/1 indirect 0/0", which is bytes/blocks.
totals() {
    query '.totals | "direct \(.direct.bytes)/\(.direct.blocks) indirect \(.indirect.bytes)/\(.indirect.blocks)"'
}

# callers BYTES: the functions, innermost first, in the stack of the site of that size.
# It may be live: the dead frames of a coroutine's stack are roots.
callers() {
    query ".leaks[], .live[] | select(.bytes == $1) | [.stack[].function] | join(\" \")" >callers
}
