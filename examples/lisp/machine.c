/* Runs compiled code. Arguments and return addresses go on a stack of values in the heap, so deep
   recursion pins nothing. A return address points into its code, and follows it when it moves. */
#include "lisp.h"

enum { FIRST_STACK = 256, LONGEST_STACK = 1 << 24 };

/* So that the whole machine stays in registers. */
#define INLINE static inline __attribute__((always_inline))

struct machine {
    const value *next; /* instruction */
    value accumulator, environment;
    value *bottom, *top, *limit; /* of the stack */
};

INLINE void push(struct machine *machine, value object) {
    if (machine->top == machine->limit) {
        size_t used = (size_t)(machine->top - machine->bottom);
        if (used >= LONGEST_STACK)
            fail("the recursion is too deep", NIL);
        machine->bottom = grow_vector(machine->bottom, used, 2 * used);
        machine->top = machine->bottom + used;
        machine->limit = machine->top + used;
    }
    *machine->top++ = object;
}

/* The collector reads the whole vector, so a value must not be left above the top. */
INLINE value take(value *place) {
    value object = *place;
    *place = NIL;
    return object;
}

INLINE value pop(struct machine *machine) {
    return take(--machine->top);
}

INLINE intptr_t operand(struct machine *machine) {
    return to_integer(*machine->next++);
}

/* The compiler has made sure that the environment is long enough. */
INLINE value outer(value environment, intptr_t depth) {
    while (depth--)
        environment = ((struct pair *)(environment - PAIR))->cdr;
    return environment;
}

INLINE value *local(struct machine *machine) {
    return &((struct pair *)(outer(machine->environment, operand(machine)) - PAIR))->car;
}

INLINE value global(value name) {
    if (!as_symbol(name)->is_defined)
        fail("undefined variable", name);
    return as_symbol(name)->global;
}

INLINE void call(struct machine *machine, bool returns_here) {
    intptr_t count = operand(machine);
    struct closure callee = *as_closure(machine->accumulator);
    if (to_integer(callee.code[0]) != count)
        fail("wrong number of arguments; expected", callee.code[0]);
    machine->top -= count;
    for (intptr_t i = 0; i < count; i++)
        callee.environment = cons(take(&machine->top[i]), callee.environment);
    if (returns_here) {
        push(machine, machine->environment);
        push(machine, (value)machine->next);
    }
    machine->environment = callee.environment;
    machine->next = callee.code + 1;
}

INLINE intptr_t as_integer(value object) {
    if (!is_integer(object))
        fail("expected an integer", object);
    return to_integer(object);
}

INLINE value calculate(struct machine *machine, enum instruction operation) {
    intptr_t a = as_integer(pop(machine)), b = as_integer(machine->accumulator), result;
    bool overflowed = false;
    if (operation == ADD)
        result = a + b;
    else if (operation == SUBTRACT)
        result = a - b;
    else if (operation == MULTIPLY)
        overflowed = __builtin_mul_overflow(a, b, &result);
    else if (b == 0)
        fail("division by zero", NIL);
    else
        result = operation == DIVIDE ? a / b : a % b;
    if (overflowed || to_integer(from_integer(result)) != result)
        fail("an integer is too large", NIL);
    return from_integer(result);
}

INLINE void store(struct pair *pair, enum instruction where, value object) {
    *(where == SET_CAR ? &pair->car : &pair->cdr) = object;
}

static value serve(enum instruction request, value argument) {
    if (request == PRINT) {
        print(stdout, argument);
        putchar('\n');
    } else if (request == DUMP) {
        dump(argument);
    } else if (request == COMPACT) {
        heap_compact();
    } else {
        heap_print_statistics();
    }
    return NIL;
}

INLINE value execute(struct machine *machine, value truth) {
    for (;;) {
        value last = machine->accumulator, *result = &machine->accumulator;
        enum instruction instruction = operand(machine);
        switch (instruction) {
        case PUSH_THEN_CONSTANT:
            push(machine, last);
            /* fall through */
        case CONSTANT:
            *result = *machine->next++;
            break;
        case PUSH_THEN_LOCAL:
            push(machine, last);
            /* fall through */
        case LOCAL:
            *result = *local(machine);
            break;
        case SET_LOCAL:
            *local(machine) = last;
            break;
        case PUSH_THEN_GLOBAL:
            push(machine, last);
            /* fall through */
        case GLOBAL:
            *result = global(*machine->next++);
            break;
        case SET_GLOBAL:
            set_global(*machine->next++, last);
            break;
        case MAKE_LAMBDA:
            *result = new_closure((const value *)*machine->next++, machine->environment);
            break;
        case JUMP:
            machine->next += to_integer(*machine->next) + 1;
            break;
        case JUMP_IF_NIL:
            machine->next += last ? 1 : to_integer(*machine->next) + 1;
            break;
        case CALL:
            call(machine, true);
            break;
        case TAIL_CALL:
            call(machine, false);
            break;
        case UNBIND:
            machine->environment = outer(machine->environment, operand(machine));
            break;
        case BIND:
            machine->environment = cons(last, machine->environment);
            break;
        case PUSH:
            push(machine, last);
            break;
        case RETURN:
            machine->next = (const value *)pop(machine);
            machine->environment = pop(machine);
            break;
        case HALT:
            return last;
        case CONS:
            *result = cons(pop(machine), last);
            break;
        case CAR:
            *result = as_pair(last)->car;
            break;
        case CDR:
            *result = as_pair(last)->cdr;
            break;
        case SET_CAR ... SET_CDR:
            store(as_pair(pop(machine)), instruction, last);
            break;
        case IS_PAIR:
            *result = has_tag(last, PAIR) ? truth : NIL;
            break;
        case IS_NULL:
            *result = last == NIL ? truth : NIL;
            break;
        case IS_SAME:
            *result = pop(machine) == last ? truth : NIL;
            break;
        case IS_LESS:
            *result = as_integer(pop(machine)) < as_integer(last) ? truth : NIL;
            break;
        case ADD:
            *result = calculate(machine, ADD);
            break;
        case SUBTRACT:
            *result = calculate(machine, SUBTRACT);
            break;
        case MULTIPLY ... REMAINDER:
            *result = calculate(machine, instruction);
            break;
        case PRINT ... STATISTICS:
            *result = serve(instruction, last);
            break;
        default:
            __builtin_unreachable();
        }
    }
}

value run(const value *code) {
    value *stack = grow_vector(NULL, 0, FIRST_STACK);
    struct machine machine = {code, NIL, NIL, stack, stack, stack + FIRST_STACK};
    return execute(&machine, intern("t"));
}
