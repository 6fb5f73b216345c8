#!/bin/sh
# Runs tests for tools/check-aarch64, shows what failed or was skipped and why, and ends with
# "N passed, N failed". Usage, in the build folder: run_emulated.sh TEST[:CASE]...
log=$(mktemp) all=$(mktemp)

# A line for each case of a test that $EMULATOR cannot run: its name, or "all", and the reason.
skipped_cases() {
    awk -v test="$1" '
        /^(user|both): / { applies = $1 == "both:" || ENVIRON["EMULATOR"] == "user"; reason = $0 }
        applies && /^ / && $1 == test { for (i = 2; i <= NF; i++) print $i, substr(reason, 7) }
    ' "$SOURCE/tests/support/not_emulated.txt"
}

# run TEST [CASE]
run() {
    SKIPPED_CASES=$(skipped_cases "$1")
    export SKIPPED_CASES
    if echo "$SKIPPED_CASES" | sed -n 's/^all /skipped: /p' | grep .; then
        return 77
    fi
    case $1 in
    *.sh) sh "$SOURCE/$1" ${2:+"$2"} ;;
    *.py) python3 "$SOURCE/$1" ${2:+"$2"} ;;
    *) "./$1" ${2:+"$2"} ;;
    esac
}

# missing_verdict STATUS TEST: a line for a test whose cases do not explain its status.
missing_verdict() {
    case $1 in
    0) grep -aq '^case [a-z]*: ' "$log" || echo "case passed: $2" ;;
    77) echo "case skipped: $2" ;;
    *) grep -aq '^case failed: ' "$log" || echo "case failed: $2" ;;
    esac
}

for test; do
    start=$(date +%s) case_name=${test#"${test%%:*}"}
    run "${test%%:*}" "${case_name#:}" >"$log" 2>&1 </dev/null
    verdict=$(missing_verdict $? "$test")
    echo "$test: $(($(date +%s) - start)) s"
    echo "$verdict" | cat "$log" - | tee -a "$all" | awk '
        /^case passed: / { said = ""; next }
        { said = said "    " $0 "\n" }
        /^case (failed|skipped): / { printf "%s", said; said = "" }'
done
failed=$(grep -ac '^case failed: ' "$all")
echo "$(grep -ac '^case skipped: ' "$all") skipped"
echo "$(grep -ac '^case passed: ' "$all") passed, $failed failed"
rm "$log" "$all"
[ "$failed" = 0 ]
