#!/bin/sh
# Runs one workload in the current, empty folder: workload.sh FILE. What it prints must not vary
# from run to run. PRELOAD is the library under test, or empty; PORT is free on loopback.
set -eu

# The program under test. Everything else in a workload runs plainly.
under() {
    LD_PRELOAD=$PRELOAD "$@"
}

# Starts the program under test as a server, and waits until it listens.
serve() {
    LD_PRELOAD=$PRELOAD "$@" >&2 &
    server=$!
    trap 'kill "$server" && wait "$server"' EXIT
    until grep -q "0100007F:$(printf %04X "$PORT") 00000000:0000 0A" /proc/net/tcp; do
        kill -0 "$server"
        sleep 0.05
    done
}

# records COUNT: lines of a number, a word and another number, in no order.
records() {
    awk -v count="$1" 'BEGIN {
        for (i = 1; i <= count; i++) {
            x = (x * 75 + 74) % 65537
            printf "%d word%x %d\n", i, x % 4099, x
        }
    }'
}

# c_functions COUNT: a C source file.
c_functions() {
    records "$1" | awk '{
        printf "int f%d(int *v, int n) { int s = %d; for (int i = 0; i < n; i++) ", $1, $3
        printf "s += v[i] %% %d ? v[i] * s : i; return s; }\n", $1 + 1
    }'
}

# shellcheck source=/dev/null
. "$1"
