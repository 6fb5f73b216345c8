#!/bin/sh
# One binary, built against Debian's headers, passes its cases on Debian's libgc and on ours.
# shellcheck source=tests/support/lib.sh
. "$(dirname "$0")/../support/lib.sh"

cases_pass_on_boehm() {
    "$BUILD/tests/boehm/api_client"
}

run_cases cases_pass_on_boehm
