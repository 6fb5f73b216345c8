#!/bin/sh
# The HTML report works in a browser, with no network.
# shellcheck source=tests/cli/common.sh
. "$(dirname "$0")/common.sh"

the_page_sorts_zooms_filters_and_keeps_names_as_text() {
    need chromium
    sed 's|"load"|"</script><img src=x><!--<script>"|' "$FIXTURE" >report.json
    cgc show --html page.html report.json >text
    { echo '<script>' && sed 's|</script>|<\\/script>|; s|<!--|<\\!--|' \
        "$SOURCE/tests/cli/page_checks.js" && echo '</script>'; } >>page.html
    [ "$(id -u)" != 0 ] || set -- --no-sandbox
    timeout 100 chromium --headless --disable-gpu --disable-quic --no-first-run --disable-sync \
        --disable-background-networking --disable-component-update --user-data-dir="$PWD/profile" \
        --host-resolver-rules='MAP * ~NOTFOUND' "$@" --dump-dom "file://$PWD/page.html" 2>errors |
        sed -n '/<body>/,$p' >result
    expect_match '<body>verdict: passed' result
}

run_cases the_page_sorts_zooms_filters_and_keeps_names_as_text
