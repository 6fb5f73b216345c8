#!/bin/sh
# The clients that are too large for CI give the same output on Boehm's collector and on ours.
# Run it with `make check-large-clients`.
# shellcheck source=tests/support/lib.sh
. "$(dirname "$0")/../support/lib.sh"
# shellcheck source=tests/boehm/clients/compare.sh
. "$SOURCE/tests/boehm/clients/compare.sh"

# Left to itself, Nix would start with a heap that this job never fills.
evaluate_packages() {
    client GC_INITIAL_HEAP_SIZE=4M nix-instantiate --store dummy:// --eval "$CLIENTS/packages.nix"
}

nix_evaluates() {
    need nix-instantiate
    same_as_boehm evaluate_packages
}

build_and_run_crystal() {
    client CRYSTAL_CACHE_DIR="$PWD/cache" crystal build --no-debug -o fibers "$CLIENTS/fibers.cr"
    client ./fibers
}

crystal_builds_a_program_that_runs() {
    need crystal
    same_as_boehm build_and_run_crystal
    expect_match '^true$' boehm.out
}

draw_figure() {
    client asy -noV -f eps -o figure "$CLIENTS/figure.asy"
    grep -v '^%%CreationDate' figure.eps
}

asymptote_draws() {
    need asy
    same_as_boehm draw_figure
}

export_drawing() {
    awk 'BEGIN {
        print "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"600\" height=\"600\">"
        for (i = 0; i < 6000; i++)
            printf "<g transform=\"rotate(%d 300 300)\"><circle cx=\"%d\" cy=\"%d\" r=\"9\" " \
                "style=\"fill:#%06x;opacity:0.6\"/></g>\n", i, i % 600, i * 7 % 600, i * 2791
        print "</svg>"
    }' >drawing.svg
    client DBUS_SESSION_BUS_ADDRESS=disabled: inkscape --export-type=png,svg --export-plain-svg \
        --export-filename=exported drawing.svg 2>errors
    cksum exported.png exported.svg
}

inkscape_exports() {
    need inkscape
    same_as_boehm export_drawing 16K
}

run_cases nix_evaluates crystal_builds_a_program_that_runs asymptote_draws inkscape_exports
