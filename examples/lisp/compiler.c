/* Turns a form into a vector of instructions and their operands. A scope is the list of the names
   that the environment will hold the values of. */
#include <string.h>

#include "lisp.h"

static const struct primitive {
    const char *name;
    enum instruction instruction;
    size_t arguments;
} primitives[] = {
    {"cons", CONS, 2},        {"car", CAR, 1},
    {"cdr", CDR, 1},          {"set-car!", SET_CAR, 2},
    {"set-cdr!", SET_CDR, 2}, {"pair?", IS_PAIR, 1},
    {"null?", IS_NULL, 1},    {"=", IS_SAME, 2},
    {"<", IS_LESS, 2},        {"+", ADD, 2},
    {"-", SUBTRACT, 2},       {"*", MULTIPLY, 2},
    {"/", DIVIDE, 2},         {"%", REMAINDER, 2},
    {"print", PRINT, 1},      {"dump", DUMP, 1},
    {"compact", COMPACT, 0},  {"statistics", STATISTICS, 0},
    {NULL, HALT, 0},
};

struct code {
    value *words;
    size_t length, capacity;
    bool ends_with_push;
};

static void emit_word(struct code *code, value word) {
    if (code->length == code->capacity)
        code->words = grow_vector(code->words, code->length, code->capacity += code->length + 8);
    code->words[code->length++] = word;
}

static void emit(struct code *code, enum instruction instruction) {
    if (code->ends_with_push && instruction <= GLOBAL)
        code->words[code->length - 1] = from_integer(instruction + PUSH_THEN_CONSTANT);
    else
        emit_word(code, from_integer(instruction));
    code->ends_with_push = instruction == PUSH;
}

/* Returns the place after the operand, which is where a jump counts from. */
static size_t emit_with(struct code *code, enum instruction instruction, value operand) {
    emit(code, instruction);
    emit_word(code, operand);
    return code->length;
}

static void land_jump(struct code *code, size_t from) {
    code->words[from - 1] = from_integer((intptr_t)(code->length - from));
}

static size_t length_of(value list) {
    size_t length = 0;
    for (; list; list = as_pair(list)->cdr)
        length++;
    return length;
}

static value after(value list, size_t count) {
    while (count--)
        list = as_pair(list)->cdr;
    return list;
}

static value element(value list, size_t index) {
    return as_pair(after(list, index))->car;
}

static void expect_parts(value form, size_t least, size_t most) {
    if (length_of(form) - 1 < least || length_of(form) - 1 > most)
        fail("wrong number of parts", form);
}

static value with_name(value name, value scope) {
    as_symbol(name);
    return cons(name, scope);
}

/* -1 for a global. */
static intptr_t depth_of(value name, value scope) {
    for (intptr_t depth = 0; scope; scope = as_pair(scope)->cdr, depth++)
        if (as_pair(scope)->car == name)
            return depth;
    return -1;
}

static const struct primitive *find_primitive(const char *name) {
    for (const struct primitive *primitive = primitives; primitive->name; primitive++)
        if (strcmp(primitive->name, name) == 0)
            return primitive;
    return NULL;
}

static void compile_form(struct code *code, value form, value scope, bool is_tail);

static void compile_body(struct code *code, value body, value scope, bool is_tail) {
    for (; body; body = after(body, 1))
        compile_form(code, element(body, 0), scope, is_tail && !after(body, 1));
}

static void compile_lambda(struct code *code, value parameters, value body, value scope) {
    struct code inner = {0};
    emit_word(&inner, from_integer((intptr_t)length_of(parameters)));
    for (; parameters; parameters = after(parameters, 1))
        scope = with_name(element(parameters, 0), scope);
    compile_body(&inner, body, scope, true);
    emit(&inner, RETURN);
    emit_with(code, MAKE_LAMBDA, (value)inner.words);
}

static void compile_variable(struct code *code, value name, value scope, bool sets) {
    intptr_t depth = depth_of(name, scope);
    if (depth >= 0)
        emit_with(code, sets ? SET_LOCAL : LOCAL, from_integer(depth));
    else if (sets && find_primitive(as_symbol(name)->name))
        fail("a primitive cannot be changed", name);
    else
        emit_with(code, sets ? SET_GLOBAL : GLOBAL, name);
}

/* (define name value) or (define (name parameter...) body...); the name is always a global. */
static void compile_define(struct code *code, value form, value scope) {
    value target = element(form, 1);
    if (has_tag(target, PAIR)) {
        compile_lambda(code, after(target, 1), after(form, 2), scope);
        target = element(target, 0);
    } else {
        expect_parts(form, 2, 2);
        compile_form(code, element(form, 2), scope, false);
    }
    compile_variable(code, target, NIL, true);
}

static void compile_if(struct code *code, value form, value scope, bool is_tail) {
    expect_parts(form, 2, 3);
    compile_form(code, element(form, 1), scope, false);
    size_t to_else = emit_with(code, JUMP_IF_NIL, NIL);
    compile_form(code, element(form, 2), scope, is_tail);
    size_t to_end = emit_with(code, is_tail ? RETURN : JUMP, NIL); /* either skips the rest */
    land_jump(code, to_else);
    compile_body(code, after(form, 3), scope, is_tail);
    land_jump(code, to_end);
}

/* (let ((name value)...) body...), where each value sees the names before it. */
static void compile_let(struct code *code, value form, value scope, bool is_tail) {
    for (value rest = element(form, 1); rest; rest = after(rest, 1)) {
        value binding = element(rest, 0);
        expect_parts(binding, 1, 1);
        compile_form(code, element(binding, 1), scope, false);
        emit(code, BIND);
        scope = with_name(element(binding, 0), scope);
    }
    compile_body(code, after(form, 2), scope, is_tail);
    emit_with(code, UNBIND, from_integer((intptr_t)length_of(element(form, 1))));
}

/* Leaves the last in the accumulator, and the others on the stack. */
static void compile_arguments(struct code *code, value arguments, value scope) {
    for (; arguments; arguments = after(arguments, 1)) {
        compile_form(code, element(arguments, 0), scope, false);
        if (after(arguments, 1))
            emit(code, PUSH);
    }
}

static void compile_call(struct code *code, value form, value scope, bool is_tail) {
    compile_arguments(code, after(form, 1), scope);
    if (after(form, 1))
        emit(code, PUSH);
    compile_form(code, element(form, 0), scope, false);
    emit_with(code, is_tail ? TAIL_CALL : CALL, from_integer((intptr_t)length_of(form) - 1));
}

static void compile_list(struct code *code, value form, value scope, bool is_tail) {
    value head = element(form, 0);
    bool is_global = has_tag(head, SYMBOL) && depth_of(head, scope) < 0;
    const char *name = is_global ? as_symbol(head)->name : "";
    const struct primitive *primitive = find_primitive(name);
    if (primitive) {
        expect_parts(form, primitive->arguments, primitive->arguments);
        compile_arguments(code, after(form, 1), scope);
        emit(code, primitive->instruction);
    } else if (strcmp(name, "quote") == 0) {
        expect_parts(form, 1, 1);
        emit_with(code, CONSTANT, element(form, 1));
    } else if (strcmp(name, "if") == 0) {
        compile_if(code, form, scope, is_tail);
    } else if (strcmp(name, "set!") == 0) {
        expect_parts(form, 2, 2);
        compile_form(code, element(form, 2), scope, false);
        compile_variable(code, element(form, 1), scope, true);
    } else if (strcmp(name, "begin") == 0) {
        expect_parts(form, 1, SIZE_MAX);
        compile_body(code, after(form, 1), scope, is_tail);
    } else if (strcmp(name, "define") == 0) {
        expect_parts(form, 2, SIZE_MAX);
        compile_define(code, form, scope);
    } else if (strcmp(name, "let") == 0) {
        expect_parts(form, 2, SIZE_MAX);
        compile_let(code, form, scope, is_tail);
    } else if (strcmp(name, "lambda") == 0) {
        expect_parts(form, 2, SIZE_MAX);
        compile_lambda(code, element(form, 1), after(form, 2), scope);
    } else {
        compile_call(code, form, scope, is_tail);
    }
}

static void compile_form(struct code *code, value form, value scope, bool is_tail) {
    if (has_tag(form, PAIR))
        compile_list(code, form, scope, is_tail);
    else if (has_tag(form, SYMBOL))
        compile_variable(code, form, scope, false);
    else
        emit_with(code, CONSTANT, form);
}

const value *compile(value form) {
    struct code code = {0};
    compile_form(&code, form, NIL, false);
    emit(&code, HALT);
    return code.words;
}

/* So that one can be passed around, `cons` is also (lambda (a b) (cons a b)). */
void define_primitives(void) {
    value names = cons(intern("a"), cons(intern("b"), NIL));
    for (const struct primitive *primitive = primitives; primitive->name; primitive++) {
        value name = intern(primitive->name), parameters = after(names, 2 - primitive->arguments);
        value body = cons(cons(name, parameters), NIL);
        set_global(name, run(compile(cons(intern("lambda"), cons(parameters, body)))));
    }
    set_global(intern("t"), intern("t"));
}
