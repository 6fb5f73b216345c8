/* The one root finder: where the program may hold pointers, outside the heap. */
#ifndef CGC_WORLD_ROOTS_H
#define CGC_WORLD_ROOTS_H

#include "os/pagemap.h"
#include "os/thread_state.h"

/* Places to look besides registers, live frames, static thread-local storage and added roots. */
enum root_scope {
    ROOTS_ORDINARY = 1 << 0, /* every private writable mapping, data segments included */
    /* Every other mapping that has been written, and stack frames that have returned. */
    ROOTS_UNUSUAL = 1 << 1,
    /* Of those, only the readable mappings, and no large shared one. */
    ROOTS_MODEST_UNUSUAL = 1 << 2,
    /* Not a place: no allowance for a compiler that keeps a pointer to just before a block. */
    ROOTS_EXACT = 1 << 3,
};

enum root_type { ROOT_REGISTERS, ROOT_STACK, ROOT_DATA, ROOT_MAPPING, ROOT_ADDED };

/* Says where the ranges that it comes with are from. */
struct root {
    enum root_type type;
    pid_t thread; /* for registers and stacks */
    void *context;
};

/* Any address in a block counts there, whatever the pointer rules say. */
static inline bool root_is_threads(const struct root *root) {
    return root->type == ROOT_REGISTERS || root->type == ROOT_STACK;
}

/* The rest of this needs the world stopped. */

/* Reads the mappings, and flags the spans that the program has protected. Returns NULL, or why the
   roots cannot be had. Follow with roots_close either way. */
const char *roots_open(void);
void roots_close(void);
/* False if anything since roots_open could not be read, so that nothing may be reclaimed. */
bool roots_complete(void);
void roots_note_missing(void);
const struct maps *roots_maps(void);
struct page_reader *roots_reader(void);
/* Whether a range of the heap touches a span that the program has protected. */
bool roots_is_guarded(uintptr_t start, uintptr_t end);

/* The visitor's context is a struct root. A range may be a copy that lasts only for the call. In a
   slice, these two leave out what world/changes.h says has not changed, except in the heap. */
void roots_visit(unsigned scope, range_visitor *visit, void *context);
/* Visits the written parts of any range, in the heap or not, without faulting. */
void roots_read(uintptr_t start, uintptr_t end, range_visitor *visit, void *context);

#endif
