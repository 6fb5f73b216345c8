#!/bin/sh
# Debian's unmodified clients of Boehm's collector do real work with the same output on ours.
# shellcheck source=tests/support/lib.sh
. "$(dirname "$0")/../support/lib.sh"
# shellcheck source=tests/boehm/clients/compare.sh
. "$SOURCE/tests/boehm/clients/compare.sh"

rename_files() {
    seq -f 'photo-%g-draft.jpeg' 6000 | xargs touch
    client mmv -v 'photo-*-*.jpeg' '#u2_#1.jpg'
    ls
}

mmv_renames_files() {
    need mmv
    same_as_boehm rename_files
}

render_tables() {
    awk 'BEGIN {
        for (table = 0; table < 300; table++) {
            print "<h2>Table " table "</h2><table border=1>"
            for (row = 0; row < 40; row++)
                printf "<tr><td><a href=\"#%d\">row %d</a><td><ul><li>%d<li>caf&eacute;</ul>" \
                    "<td><table><tr><td>%x<td>nested</table>\n", row, row, row * table, row * 7919
            print "</table>"
        }
    }' >tables.html
    client w3m -dump -cols 100 tables.html
}

w3m_renders_tables() {
    need w3m
    same_as_boehm render_tables
}

map_records() {
    client poke --quiet -q -L "$CLIENTS/records.pk"
}

poke_maps_records() {
    need poke
    same_as_boehm map_records
}

run_neko() {
    cp "$CLIENTS/runtime.neko" .
    client nekoc runtime.neko
    cksum runtime.n
    client neko runtime.n
}

neko_compiles_and_runs_threads() {
    need neko nekoc
    same_as_boehm run_neko
}

run_ecl() {
    client ecl --norc --shell "$CLIENTS/runtime.lisp"
}

ecl_runs_threads_weak_tables_and_finalizers() {
    need ecl
    same_as_boehm run_ecl
    expect_no_match NIL boehm.out
}

run_guile() {
    client guile-3.0 --no-auto-compile "$CLIENTS/runtime.scm"
}

guile_runs_threads_weak_tables_guardians_and_continuations() {
    need guile-3.0
    same_as_boehm run_guile
    expect_no_match '#f' boehm.out
}

compile_scheme() {
    client guile-3.0 --no-auto-compile -c '
        (use-modules (system base compile))
        (compile-file (%search-load-path "ice-9/getopt-long.scm") #:output-file "getopt.go")
        (compile-file (%search-load-path "ice-9/psyntax-pp.scm") #:output-file "psyntax.go"
                      #:optimization-level 1 #:warning-level 0)'
    cksum psyntax.go getopt.go
}

guile_compiles_a_large_file() {
    need guile-3.0
    same_as_boehm compile_scheme
}

run_cases mmv_renames_files w3m_renders_tables poke_maps_records neko_compiles_and_runs_threads \
    ecl_runs_threads_weak_tables_and_finalizers \
    guile_runs_threads_weak_tables_guardians_and_continuations guile_compiles_a_large_file
