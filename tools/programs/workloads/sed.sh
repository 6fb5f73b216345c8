# shellcheck shell=sh
# Back-references over 20,000 lines in UTF-8
records 20000 >input
# shellcheck disable=SC2016
under sed -E 's/([0-9])(.*)\1/é\2\1/; /7$/{H;d}; ${G}' input
