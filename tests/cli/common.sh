# shellcheck shell=sh
# What the command's tests share.
# shellcheck source=tests/support/lib.sh
. "$(dirname "$0")/../support/lib.sh"

CGC=$BUILD/bin/cgc
PROGRAMS=$SOURCE/tests/cli/programs
# shellcheck disable=SC2034
LEAKY=$BUILD/tests/cli/programs/leaky FIXTURE=$SOURCE/tests/cli/report-version-1.json

cgc() {
    timeout 60 "$CGC" "$@"
}

# Checks the program `leaky`, or a variant of it, leaving the text in the file `report`.
check_leaky() {
    expect_status 3 cgc leaks "$@" >output 2>report
}

# compile NAME OUTPUT [FLAG...]
compile() {
    source=$PROGRAMS/$1.c output=$2
    shift 2
    $CC -O2 -o "$output" "$source" "$@"
}

# expect_refusal STATUS EXTENDED_REGEX ARGUMENT...
expect_refusal() {
    refusal_status=$1 reason=$2
    shift 2
    expect_status "$refusal_status" cgc "$@" >output 2>errors
    expect_match "$reason" errors
    expect_empty output
}

# expect_json FILE JQ_FILTER EXPECTED
expect_json() {
    need jq
    expect_equal "$(jq -c "$2" "$1")" "$3"
}

# Copies the command and the library into a prefix of their own.
copy_prefix() {
    mkdir -p "$1/bin" "$1/lib"
    cp "$CGC" "$1/bin"
    cp -P "$LIBCGC" "$LIBCGC.0" "$1/lib"
}
