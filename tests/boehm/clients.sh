#!/bin/sh
# Debian's unmodified clients of Boehm's collector do real work with the same output on ours.
# shellcheck source=tests/support/lib.sh
. "$(dirname "$0")/../support/lib.sh"
# shellcheck source=tests/boehm/clients/compare.sh
. "$SOURCE/tests/boehm/clients/compare.sh"

rename_files() {
    for album in a b c d; do
        mkdir -p "albums/$album" "sorted/$album"
        seq -f "albums/$album/photo-%g-draft.jpeg" 2500 | xargs touch
    done
    client mmv -v 'albums/;photo-*-*.jpeg' 'sorted/#1#u3_#2.jpg'
    # Each target is another source, so mmv has to order the moves and break cycles.
    client mmv -v 'sorted/a/DRAFT_1???.jpg' 'sorted/a/DRAFT_1#2#3#1.jpg'
    find . -type f | sort
}

mmv_renames_files() {
    need mmv
    same_as_boehm rename_files 16K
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
    awk 'BEGIN {
        for (i = 0; i < 2000; i++)
            printf "<form><ol><li><a href=\"page%d.html\">\346\227\245 &alpha; %d</a><li>" \
                "<select><option>%x<option selected>%d</select><input value=%o></ol></form>\n",
                i, i, i, i * i, i
    }' >forms.html
    client w3m -dump -I UTF-8 -O EUC-JP -o display_link_number=1 forms.html | sed "s|$PWD||"
}

w3m_renders_tables() {
    need w3m
    same_as_boehm render_tables
}

map_records() {
    client poke --quiet -q -L "$CLIENTS/records.pk"
    client poke --quiet -q -L "$CLIENTS/symbols.pk" "$("$CC" -print-file-name=libgc.so.1)"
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
    awk 'BEGIN {
        print "steps = $amake(800);"
        for (i = 0; i < 800; i++)
            printf "steps[%d] = function(x) { var o = { text => \"s%d\" + x, next => x * %d };" \
                " try { if (x %% 3 == 0) $throw(o); o.next } catch e $ssize(e.text) };\n", i, i, i
        print "var i = 0; while (i < 800) { $print(steps[i](i), \"\\n\"); i += 1; }"
    }' >large.neko
    client nekoc large.neko
    cksum large.n
    client neko large.n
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
    # Compiled, it also runs as machine code that Guile generates.
    client guile-3.0 --no-auto-compile -c '
        (use-modules (system base compile))
        (set-program-arguments (cdr (command-line)))
        (load-compiled (compile-file (car (command-line)) #:output-file "runtime.go"
                                     #:optimization-level 1 #:warning-level 0))' \
        "$CLIENTS/runtime.scm"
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
        (compile-file (%search-load-path "srfi/srfi-1.scm") #:output-file "lists.go"
                      #:optimization-level 1 #:warning-level 0)
        (compile-file (%search-load-path "ice-9/psyntax-pp.scm") #:output-file "psyntax.go"
                      #:optimization-level 1 #:warning-level 0)'
    cksum psyntax.go getopt.go lists.go
}

guile_compiles_a_large_file() {
    need guile-3.0
    same_as_boehm compile_scheme
}

run_cases mmv_renames_files w3m_renders_tables poke_maps_records neko_compiles_and_runs_threads \
    ecl_runs_threads_weak_tables_and_finalizers \
    guile_runs_threads_weak_tables_guardians_and_continuations guile_compiles_a_large_file
