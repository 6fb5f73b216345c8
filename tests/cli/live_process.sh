#!/bin/sh
# cgc report reaches a process that is being checked, and harms no other.
# shellcheck source=tests/cli/common.sh
. "$(dirname "$0")/common.sh"

# Starts the program `server` under the given command. It ends when descriptor 3 is closed.
start_server() {
    mkfifo requests answers
    "$@" "$BUILD/tests/cli/programs/server" <requests >answers 2>server.log &
    server=$!
    exec 3>requests 4<answers
    serve 1
}

serve() {
    for _ in $(seq "$1"); do
        echo >&3
        read -r _ <&4
    done
}

stop_server() {
    serve 1
    exec 3>&-
    wait "$server"
}

two_reports_show_what_grew_and_why() {
    start_server "$CGC" leaks
    cgc report --json before.json "$server" >text
    expect_match '^70 bytes in 1 block directly lost' text
    serve 5
    cgc report "$server" --json after.json >text
    stop_server
    cgc diff before.json after.json >growth
    expect_match '^\+5000 bytes in \+5 blocks live' growth
    expect_match 'kept alive by global variable sessions in server' growth
    expect_match '^\+350 bytes in \+5 blocks directly lost' growth
    expect_equal "$(grep -c '^cgc.* lost$' server.log)" 1
}

the_commands_own_settings_apply() {
    start_server "$CGC" leaks
    expect_status 9 cgc report --error-exitcode 9 "$server" >text
    echo leak:log_request >rules
    cgc report --error-exitcode 9 --suppressions rules "$server" >text
    expect_match 'suppressed 70 bytes' text
    stop_server
}

a_process_without_the_library_is_left_alone() {
    start_server env
    expect_refusal 2 'not being checked' report "$server"
    stop_server
    expect_refusal 2 "there is no process $server" report "$server"
}

a_process_in_another_mode_is_left_alone() {
    start_server "$CGC" run
    expect_refusal 2 'cgc leaks' report "$server"
    stop_server
}

another_user_is_refused() {
    need setpriv
    [ "$(id -u)" = 0 ] || skip "only root can act as another user"
    start_server "$CGC" leaks
    cp "$CGC" cgc
    expect_status 2 setpriv --reuid 65534 ./cgc report "$server" >output 2>errors
    expect_match 'belongs to another user' errors
    stop_server
}

run_cases two_reports_show_what_grew_and_why the_commands_own_settings_apply \
    a_process_without_the_library_is_left_alone a_process_in_another_mode_is_left_alone \
    another_user_is_refused
