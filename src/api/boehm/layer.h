/* What the files behind Boehm's interface share. */
#ifndef CGC_API_BOEHM_LAYER_H
#define CGC_API_BOEHM_LAYER_H

#include "base/log.h"
#include "cgc/gc/gc_inline.h"
#include "cgc/gc/gc_mark.h"
#include "collect/cycle.h"

/* Defines GC_set_NAME and GC_get_NAME for a variable. */
#define ACCESSORS(type, name, variable)     \
    EXPORT void GC_set_##name(type value) { \
        STORE_RELEASE(variable, value);     \
    }                                       \
    EXPORT type GC_get_##name(void) {       \
        return LOAD_ACQUIRE(variable);      \
    }

/* A second exported name for a function of the same file. */
#define SYNONYM(name, original) EXPORT __typeof__(original)(name) __attribute__((alias(#original)))

struct boehm_state {
    bool started;
    bool logs_cycles, dumps_after_cycles, aborts_on_reports, forces_interior_pointers;
    bool refuses_incremental;
    bool expects_markers;  /* so its mark procedures may run side by side */
    size_t promised_heap;  /* by GC_expand_hp */
    struct marker *marker; /* while a cycle over GC_* blocks is marking */
};

extern INTERNAL struct boehm_state boehm;

/* Reads the GC_* environment and the variables that the program set, and joins the cycles. */
void boehm_start_slowly(void);

static inline void boehm_start(void) {
    if (UNLIKELY(!LOAD_ACQUIRE(boehm.started)))
        boehm_start_slowly();
}

/* Tells the core of the variables that it has its own form of. Needs cycle_lock. */
void boehm_apply_variables(void);

void boehm_warn(const char *format, GC_word argument);
__attribute__((noreturn)) void boehm_abort(const char *reason);

/* The GC_* block that holds `address`. */
static inline bool find_gc_block(const void *address, struct block *block) {
    return heap_find_block((uintptr_t)address, block) && block->span->kind != KIND_MALLOC;
}

#endif
