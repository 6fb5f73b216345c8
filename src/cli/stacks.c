/* The tables of names, frames and stacks. */
#include "cli/stacks.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { LONGEST_WHOLE_NAME = 100 };

static struct {
    struct table names;
    struct table frames;
    struct table stacks;
    VECTOR(const char *) labels; /* by frame */
} known;

const char *intern(const char *text) {
    uint32_t number = table_add(&known.names, text, strlen(text));
    return known.names.keys.items[number].data;
}

/* Turns each list of template arguments into "<*>", which a suppression reads as a wildcard. */
static const char *without_template_arguments(const char *name) {
    char *shorter = zeroed_array(2 * strlen(name) + 1, 1);
    char *out = shorter;
    size_t depth = 0;
    for (const char *next = name; *next;) {
        size_t length = 1;
        if (starts_with(next, "operator"))
            length = strlen("operator") + strspn(next + strlen("operator"), "<>=-");
        depth -= *next == '>' && depth > 0;
        if (depth == 0)
            out = mempcpy(out, next, length);
        if (*next == '<' && depth++ == 0)
            *out++ = '*';
        next += length;
    }
    const char *result = depth == 0 ? intern(shorter) : name;
    free(shorter);
    return result;
}

static const char *make_label(const struct frame *frame) {
    if (strlen(frame->function) > LONGEST_WHOLE_NAME && *frame->function != '<')
        return without_template_arguments(frame->function);
    if (*frame->function)
        return frame->function;
    return formatted("%s%s0x%" PRIx64, base_name(frame->module), *frame->module ? "+" : "",
                     frame->offset);
}

frame_id frame_add(struct frame frame) {
    if (frame.line && *frame.function)
        frame.offset = 0;
    frame_id id = table_add(&known.frames, &frame, sizeof frame);
    if (id == known.labels.count)
        VECTOR_PUSH(known.labels, make_label(&frame));
    return id;
}

const struct frame *frame_get(frame_id id) {
    return known.frames.keys.items[id].data;
}

size_t frame_count(void) {
    return known.frames.keys.count;
}

const char *frame_label(frame_id id) {
    return known.labels.items[id];
}

stack_id stack_add(const frame_list *frames) {
    return table_add(&known.stacks, frames->items, frames->count * sizeof *frames->items);
}

struct stack stack_get(stack_id id) {
    const struct table_key *key = &known.stacks.keys.items[id];
    return (struct stack){key->data, key->size / sizeof(frame_id)};
}

static int frame_compare(const struct frame *first, const struct frame *second) {
    int order = strcmp(first->module, second->module);
    order = order ? order : strcmp(first->file, second->file);
    order = order ? order : COMPARE(first->line, second->line);
    order = order ? order : strcmp(first->function, second->function);
    order = order ? order : COMPARE(first->offset, second->offset);
    return order ? order : COMPARE(first->inlined, second->inlined);
}

int stack_compare(stack_id first, stack_id second) {
    struct stack one = stack_get(first);
    struct stack other = stack_get(second);
    for (size_t i = 0; i < one.depth && i < other.depth; i++)
        if (one.frames[i] != other.frames[i])
            return frame_compare(frame_get(one.frames[i]), frame_get(other.frames[i]));
    return COMPARE(one.depth, other.depth);
}

static bool is_in_runtime(const struct frame *frame) {
    static const char *const runtimes[] = {"libc.so", "libstdc++.so", "libc++", "ld-linux"};
    for (size_t i = 0; i < LENGTH_OF(runtimes); i++)
        if (starts_with(base_name(frame->module), runtimes[i]))
            return true;
    return strstr(frame->file, "/include/c++/") != NULL;
}

/* How many frames lie inside the outermost call of `function`, plus one; 0 if there is none. */
static size_t depth_of(struct stack stack, const char *function) {
    while (stack.depth && strcmp(frame_get(stack.frames[stack.depth - 1])->function, function) != 0)
        stack.depth--;
    return stack.depth;
}

struct stack stack_down_to_main(stack_id id) {
    struct stack stack = stack_get(id);
    size_t depth = depth_of(stack, "main");
    if (depth == 0) { /* a stripped program's is the first frame inside the C library's start */
        depth = depth_of(stack, "__libc_start_main");
        while (depth && is_in_runtime(frame_get(stack.frames[depth - 1])))
            depth--;
    }
    return depth ? (struct stack){stack.frames, depth} : stack;
}

frame_id stack_own_frame(struct stack stack) {
    for (size_t i = 0; i < stack.depth; i++)
        if (!is_in_runtime(frame_get(stack.frames[i])))
            return stack.frames[i];
    return stack.frames[0];
}
