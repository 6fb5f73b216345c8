# shellcheck shell=sh
# Arrays of arrays, sorting and substitution
records 60000 >input
# shellcheck disable=SC2016
under gawk '{ seen[$2][$1] = gensub(/([0-9])/, "<\\1>", "g", $3) }
    END { count = asorti(seen, words)
          for (i = 1; i <= count; i++) {
              asort(seen[words[i]], values); print words[i], values[1]; delete seen[words[i]] } }' input
