/* Shows values: as they would be read, or object by object. */
#include <inttypes.h>
#include <stdlib.h>

#include "lisp.h"

enum { DEEPEST_PRINTED = 1000, DUMP_BUCKETS = 1 << 16 };

static void print_nested(FILE *file, value object, int depth) {
    if (is_integer(object)) {
        fprintf(file, "%" PRIdPTR, to_integer(object));
    } else if (has_tag(object, SYMBOL)) {
        fputs(as_symbol(object)->name, file);
    } else if (has_tag(object, CLOSURE)) {
        fputs("#<function>", file);
    } else if (depth > DEEPEST_PRINTED) {
        fputs("...", file);
    } else {
        fputc('(', file);
        for (; has_tag(object, PAIR); object = as_pair(object)->cdr) {
            print_nested(file, as_pair(object)->car, depth + 1);
            fputs(as_pair(object)->cdr ? " " : "", file);
        }
        if (object) {
            fputs(". ", file);
            print_nested(file, object, depth + 1);
        }
        fputc(')', file);
    }
}

void print(FILE *file, value object) {
    print_nested(file, object, 0);
}

void fail(const char *message, value culprit) {
    fflush(stdout);
    fprintf(stderr, "lisp: %s%s", message, culprit ? ": " : "");
    if (culprit)
        print(stderr, culprit);
    fputc('\n', stderr);
    exit(1);
}

/* The dump allocates, so objects move while it runs: its table goes by identity hash. */
struct walk {
    value *numbers; /* lists of (object . number) */
    value last;     /* of the queue of those entries */
    intptr_t count;
};

static intptr_t number_of(struct walk *walk, value object) {
    value *bucket = &walk->numbers[identity_hash(object) % DUMP_BUCKETS];
    for (value rest = *bucket; rest; rest = as_pair(rest)->cdr)
        if (as_pair(as_pair(rest)->car)->car == object)
            return to_integer(as_pair(as_pair(rest)->car)->cdr);
    value entry = cons(object, from_integer(++walk->count)), queued = cons(entry, NIL);
    *bucket = cons(entry, *bucket);
    walk->last = as_pair(walk->last)->cdr = queued;
    return walk->count;
}

static void dump_field(struct walk *walk, value field) {
    putchar(' ');
    if (has_tag(field, PAIR) || has_tag(field, CLOSURE))
        printf("#%" PRIdPTR, number_of(walk, field));
    else
        print(stdout, field);
}

void dump(value root) {
    value queue = cons(NIL, NIL);
    struct walk walk = {grow_vector(NULL, 0, DUMP_BUCKETS), queue, 0};
    printf("root");
    dump_field(&walk, root);
    while ((queue = as_pair(queue)->cdr)) {
        struct pair entry = *as_pair(as_pair(queue)->car);
        printf("\n#%" PRIdPTR " at %p: %s", to_integer(entry.cdr), GC_base((void *)entry.car),
               has_tag(entry.car, PAIR) ? "pair" : "closure");
        if (has_tag(entry.car, PAIR)) {
            dump_field(&walk, as_pair(entry.car)->car);
            dump_field(&walk, as_pair(entry.car)->cdr);
        } else {
            dump_field(&walk, as_closure(entry.car)->environment);
        }
    }
    putchar('\n');
}
