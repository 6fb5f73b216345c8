# shellcheck shell=sh
# Associative arrays, substitutions and subshells
records 8000 >input
cat >work.bash <<'END'
declare -A sums
while read -r id word value; do sums[$word]+="${value//1/one} "; done <input
for word in "${!sums[@]}"; do
    [[ $word =~ ^word(.)0$ ]] && echo "$(echo "$word" | tr a-z A-Z)"
    echo "$word ${sums[$word]}"
done | sort
END
under bash work.bash
