# shellcheck shell=sh
# Dictionaries, lists and regular expressions
records 40000 >input
cat >work.tcl <<'END'
foreach line [split [read [open input]] \n] {
    if {[regexp {(\d+) (\w+) (\d+)} $line -> id word value]} { dict lappend index $word $value }
}
foreach word [lsort [dict keys $index]] { puts "$word [lsort -integer [dict get $index $word]]" }
END
under tclsh work.tcl
