# shellcheck shell=sh
# Defines and expands 20,000 macros
records 20000 | awk '{ printf "pushdef(`m%s'\'', `%d eval(%d * 3)'\'')m%s\n", $2, $1, $3, $2 }' >input
under m4 input
