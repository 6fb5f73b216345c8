/* Names, frames and stacks, each stored once for all reports. Equal ones have equal ids, so sites
   are merged and compared by id. */
#ifndef CGC_CLI_STACKS_H
#define CGC_CLI_STACKS_H

#include "cli/table.h"

typedef uint32_t frame_id;
typedef uint32_t stack_id;

/* The names come from intern(), and are empty when unknown. */
struct frame {
    const char *function;
    const char *file;
    const char *module;
    uint64_t offset; /* in the module; 0 when the line is known, so that a line is one frame */
    uint32_t line;
    uint32_t inlined; /* into the next frame */
};

/* Innermost frame first. */
struct stack {
    const frame_id *frames;
    size_t depth;
};

typedef VECTOR(frame_id) frame_list;

const char *intern(const char *text);

frame_id frame_add(struct frame frame);
const struct frame *frame_get(frame_id id);
size_t frame_count(void);
/* The function, shortened if it is very long, or failing that the module and the offset. */
const char *frame_label(frame_id id);

stack_id stack_add(const frame_list *frames);
struct stack stack_get(stack_id id);
/* An order that does not depend on ids, and so is the same in every run. */
int stack_compare(stack_id first, stack_id second);
/* The stack without the C library's frames outside `main`. */
struct stack stack_down_to_main(stack_id id);
/* The innermost frame that is not the C or C++ library's. The stack must have a frame. */
frame_id stack_own_frame(struct stack stack);

#endif
