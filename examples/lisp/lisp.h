/* A small Lisp, to show a runtime on movable objects. Only heap.c and `allocate` know which heap is
   in use: C variables need no registering, because what they point to stays where it is. */
#ifndef LISP_H
#define LISP_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#ifdef ON_BOEHM
#include <gc.h>
#else
#include <cgc.h>
#endif

/* An odd value is an integer. Any other is an address plus a tag, so objects need no header. */
typedef uintptr_t value;
enum { NIL = 0, PAIR = 2, SYMBOL = 4, CLOSURE = 6, TAG_MASK = 7 };

struct pair {
    value car, cdr;
};

struct closure {
    const value *code; /* the number of parameters, then instructions */
    value environment; /* a list of values, the innermost first */
};

struct symbol {
    value global;
    bool is_defined;
    char name[];
};

static inline value from_integer(intptr_t integer) {
    return (value)integer << 1 | 1;
}

static inline intptr_t to_integer(value object) {
    return (intptr_t)object >> 1;
}

static inline bool is_integer(value object) {
    return object & 1;
}

static inline bool has_tag(value object, unsigned tag) {
    return (object & TAG_MASK) == tag;
}

/* Prints the message, and the culprit unless it is NIL, and exits. */
_Noreturn void fail(const char *message, value culprit);

static inline struct pair *as_pair(value object) {
    if (!has_tag(object, PAIR))
        fail("expected a pair", object);
    return (struct pair *)(object - PAIR);
}

static inline struct closure *as_closure(value object) {
    if (!has_tag(object, CLOSURE))
        fail("expected a function", object);
    return (struct closure *)(object - CLOSURE);
}

static inline struct symbol *as_symbol(value object) {
    if (!has_tag(object, SYMBOL))
        fail("expected a symbol", object);
    return (struct symbol *)(object - SYMBOL);
}

static inline void set_global(value name, value object) {
    as_symbol(name)->global = object;
    as_symbol(name)->is_defined = true;
}

/* heap.c */

void heap_start(bool movable);

/* Pairs and closures are both two values. The layout is NULL unless objects are movable. */
extern const struct cgc_layout *two_values;

static inline void *checked(void *object) {
    if (!object)
        fail("out of memory", NIL);
    return object;
}

static inline void *allocate(void) {
#ifndef ON_BOEHM
    if (two_values)
        return checked(cgc_new(two_values));
#endif
    return checked(GC_malloc(sizeof(struct pair)));
}

static inline value cons(value car, value cdr) {
    struct pair *pair = allocate();
    *pair = (struct pair){car, cdr};
    return (value)pair + PAIR;
}

static inline value new_closure(const value *code, value environment) {
    struct closure *closure = allocate();
    *closure = (struct closure){code, environment};
    return (value)closure + CLOSURE;
}

/* Code and the stack are vectors. This makes a longer one that starts with the same values. */
value *grow_vector(const value *old, size_t used, size_t length);
value intern(const char *name);
/* The same for an object wherever it moves. */
size_t identity_hash(value object);
void heap_compact(void);
void heap_print_statistics(void);

/* reader.c: false at the end of the file. */
bool read_form(FILE *file, value *form);

/* printer.c */

void print(FILE *file, value object);
/* Lists the pairs and closures that can be reached from `root`, each once. */
void dump(value root);

/* compiler.c and machine.c */

/* Instructions work on an accumulator. Those of two arguments pop the first off the stack. */
enum instruction {
    CONSTANT, /* value */
    LOCAL,    /* depth */
    GLOBAL,   /* symbol */
    PUSH_THEN_CONSTANT,
    PUSH_THEN_LOCAL,
    PUSH_THEN_GLOBAL,
    SET_LOCAL,   /* depth */
    SET_GLOBAL,  /* symbol */
    MAKE_LAMBDA, /* code */
    JUMP,        /* distance */
    JUMP_IF_NIL, /* distance */
    CALL,        /* number of arguments */
    TAIL_CALL,   /* number of arguments */
    UNBIND,      /* number of variables */
    BIND,
    PUSH,
    RETURN,
    HALT,
    CONS,
    CAR,
    CDR,
    SET_CAR,
    SET_CDR,
    IS_PAIR,
    IS_NULL,
    IS_SAME,
    IS_LESS,
    ADD,
    SUBTRACT,
    MULTIPLY,
    DIVIDE,
    REMAINDER,
    PRINT,
    DUMP,
    COMPACT,
    STATISTICS,
};

void define_primitives(void);
const value *compile(value form);
value run(const value *code);

#endif
