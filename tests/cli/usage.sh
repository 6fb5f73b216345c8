#!/bin/sh
# The help, the manual page, and mistakes on the command line.
# shellcheck source=tests/cli/common.sh
. "$(dirname "$0")/common.sh"

every_option_is_in_the_help_and_the_manual() {
    { cgc run --help && cgc leaks --help && cgc protect --help; } >help
    sed 's/\\-/-/g' "$SOURCE/src/cli/cgc.1" >manual
    sed -n 's/^OPTION([^"]*"\([^"]*\)", "\([^"]*\)".*/\1 \2/p' "$SOURCE/src/base/options.def" >rows
    expect_match '^CGC_JSON json$' rows
    while read -r variable option; do
        expect_match "^  --$option " help
        expect_match "^\.BI? --$option( |\$)" manual
        expect_match "\`${variable}[=\`]" "$SOURCE/docs/settings.md"
        expect_equal "$variable" "CGC_$(echo "$option" | tr 'a-z-' 'A-Z_')"
    done <rows
}

the_overview_names_each_command() {
    cgc --help >overview
    for name in run leaks protect report diff show; do
        expect_match "^  $name " overview
        cgc help "$name" >text
        expect_match "^Usage: cgc $name " text
    done
    cgc --version >version
    expect_match '^cgc [0-9]+\.[0-9]+' version
}

mistakes_are_named_and_nothing_runs() {
    expect_refusal 2 'Usage:'
    expect_refusal 2 "'leak' is not a command" leak -- echo ran
    expect_refusal 2 'usage: cgc leaks' leaks --
    expect_refusal 2 'usage: cgc diff' diff one.json
    expect_refusal 2 '--jsno is not an option' leaks --jsno x -- echo ran
    expect_refusal 2 '--json is not an option' run --json x -- echo ran
    expect_refusal 2 '--json needs a value' leaks --json -- echo ran
    expect_refusal 2 '--stress lots: expected' run --stress lots -- echo ran
    expect_refusal 2 '--mode fast: expected.*manual' run --mode=fast -- echo ran
    expect_refusal 2 'from 0 to 255' leaks --error-exitcode 256 -- echo ran
    expect_refusal 2 "'self' is not a process id" report self
    export CGC_TOP=many
    expect_refusal 2 'CGC_TOP=many: expected' leaks -- echo ran
}

an_option_overrides_its_variable() {
    export CGC_MODE=collect CGC_GROWTH=50
    expect_equal "$(cgc run --manual printenv CGC_MODE)" manual
    expect_equal "$(cgc run printenv CGC_GROWTH)" 50
    expect_equal "$(cgc run --growth=70 printenv CGC_GROWTH)" 70
}

run_cases every_option_is_in_the_help_and_the_manual the_overview_names_each_command \
    mistakes_are_named_and_nothing_runs \
    an_option_overrides_its_variable
