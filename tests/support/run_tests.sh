#!/bin/sh
# Runs tests where there is no make, shows what failed or was skipped and why, and ends with
# "N passed, N failed". Usage, in the build folder: run_tests.sh TEST[:CASE]...
log=$(mktemp) all=$(mktemp)
for test; do
    name=${test%%:*} case_name=${test#"${test%%:*}"} start=$(date +%s)
    case $name in
    *.sh) set -- sh "$SOURCE/$name" ;;
    *.py) set -- python3 "$SOURCE/$name" ;;
    *) set -- "./$name" ;;
    esac
    "$@" ${case_name:+"${case_name#:}"} >"$log" 2>&1 </dev/null
    verdict=$(case $? in
    (0) grep -aq '^case [a-z]*: ' "$log" || echo "case passed: $test" ;;
    (77) echo "case skipped: $test" ;;
    (*) grep -aq '^case failed: ' "$log" || echo "case failed: $test" ;;
    esac)
    [ -z "$verdict" ] || echo "$verdict" >>"$log"
    echo "$test: $(($(date +%s) - start)) s"
    tee -a "$all" <"$log" | awk '
        /^case passed: / { said = ""; next }
        { said = said "    " $0 "\n" }
        /^case (failed|skipped): / { printf "%s", said; said = "" }'
done
failed=$(grep -ac '^case failed: ' "$all")
echo "$(grep -ac '^case skipped: ' "$all") skipped"
echo "$(grep -ac '^case passed: ' "$all") passed, $failed failed"
rm "$log" "$all"
[ "$failed" = 0 ]
