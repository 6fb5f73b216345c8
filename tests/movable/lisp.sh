#!/bin/sh
# The example Lisp gives the same answers on every heap, and says what is wrong with a bad program.
. "$(dirname "$0")/../support/lib.sh"

lisp() {
    timeout 60 "$BUILD/examples/lisp/lisp" "$@"
}

# expect_value TEXT PRINTED
expect_value() {
    expect_equal "$(lisp -e "$1")" "$2"
    expect_equal "$(CGC_STRESS=1K lisp --movable -e "$1")" "$2"
}

# expect_error TEXT MESSAGE
expect_error() {
    expect_status 1 lisp --movable -e "$1" 2>errors
    expect_match "^lisp: $2" errors
}

forms_have_their_meanings() {
    expect_value "(print (cons (- 1 8) (cons '(a (b) ()) (% 17 5))))" '(-7 (a (b) ()) . 2)'
    expect_value "(print (cons (if () 1) (if (< 1 2) (* 6 (/ 15 2)) 0)))" '(() . 42)'
    expect_value "(define (f x) (+ (let ((y x) (x (+ y 1))) (* x y)) x)) (print (f 3))" 15
    expect_value "(define (counter n) (lambda () (set! n (+ n 1))))
        (define next (counter 5)) (next) (compact) (print (next))" 7
    expect_value "(define (apply2 f) (f 1 2)) (print (apply2 cons))" '(1 . 2)'
    expect_value "(print ((lambda (car) (car 1 2)) +))" 3
    expect_value "$(printf '\357\273\277; comment\r\n(print 1)\r\n')" 1
}

tail_calls_take_no_stack() {
    expect_equal "$(lisp --movable -e '(define (loop n) (if (= n 0) (print n) (loop (- n 1))))
        (loop 10000000)')" 0
}

bad_programs_get_a_clear_error() {
    expect_error '(car 1)' 'expected a pair: 1'
    expect_error '(missing)' 'undefined variable: missing'
    expect_error '((lambda (x) x))' 'wrong number of arguments'
    expect_error '(if)' 'wrong number of parts'
    expect_error '(lambda (1) 1)' 'expected a symbol'
    expect_error '(/ 1 0)' 'division by zero'
    expect_error '(* 4611686018427387903 2)' 'an integer is too large'
    expect_error '(print 1' 'the file ends inside a form'
    expect_error ')' 'a stray \)'
    expect_error "$(printf '%05000d' 0 | tr 0 '(')" 'a form is nested too deeply'
    expect_status 1 lisp no-such-file 2>errors
    expect_match 'No such file.*no-such-file' errors
    expect_status 2 lisp --mobile 2>errors
    expect_match '^usage' errors
}

statistic() {
    sed -n "s/^$1: //p" "$2"
}

the_demo_packs_its_heap_and_dumps_a_ring() {
    lisp "$SOURCE/examples/lisp/demo.lisp" >fixed
    lisp --movable "$SOURCE/examples/lisp/demo.lisp" >movable
    for output in fixed movable; do
        expect_match '^24999550000$' "$output"
        expect_match '^#3 at 0x[0-9a-f]+: pair only #3$' "$output"
    done
    expect_equal "$(statistic 'moved KiB' fixed)" 0
    [ "$(statistic 'heap KiB' movable)" -lt $(($(statistic 'heap KiB' fixed) / 4)) ] ||
        fail "$(cat fixed movable)"
}

the_benchmarks_agree_while_everything_moves() {
    for name in trees sorting search_tree streams derivatives; do
        set -- -e '(define thousandths 10)' "$SOURCE/bench/movable/common.lisp" \
            "$SOURCE/bench/movable/$name.lisp"
        lisp "$@" >expected
        CGC_STRESS=64K lisp --movable "$@" -e '(statistics)' >actual
        expect_equal "$(head -n 1 actual)" "$(cat expected)"
        expect_match '^moved KiB: [0-9]{3}' actual
    done
}

run_cases forms_have_their_meanings tail_calls_take_no_stack bad_programs_get_a_clear_error \
    the_demo_packs_its_heap_and_dumps_a_ring the_benchmarks_agree_while_everything_moves
