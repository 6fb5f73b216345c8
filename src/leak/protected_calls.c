/* Tells good calls from bad by the side tables alone, and puts what is freed in quarantine. */
#include "leak/protected_calls.h"

#include <dlfcn.h>
#include <errno.h>
#include <malloc.h>
#include <stdlib.h>
#include <string.h>

#include "alloc/caches.h"
#include "base/log.h"
#include "base/options.h"
#include "collect/allocate.h"
#include "collect/quarantine.h"
#include "leak/misuse.h"
#include "leak/reports.h"
#include "leak/tracking.h"

/* Each takes a process to print. The rest wait for the report at exit. */
enum { MOST_PROMPT_REPORTS = 16 };

/* A note cannot say that more than this is left unused in a block. */
#define MOST_SLACK MEGABYTES(8)

bool may_be_from_glibc(void) {
    struct mallinfo2 (*glibc_mallinfo)(void) = dlsym(RTLD_NEXT, "mallinfo2");
    struct mallinfo2 heap_of_glibc = glibc_mallinfo ? glibc_mallinfo() : (struct mallinfo2){0};
    return heap_of_glibc.arena || heap_of_glibc.hblkhd;
}

static NEVER_INLINE void refuse(enum snapshot_kind kind, const struct block *block) {
    static size_t reported;
    struct snapshot_group fault;
    if (!misuse_note_bad_free(kind, block, tracking_stack(), &fault))
        return;
    size_t count = ADD_RELAXED(reported, 1);
    if (count <= MOST_PROMPT_REPORTS)
        report_fault(&fault);
    else if (count == MOST_PROMPT_REPORTS + 1)
        log_message("more bad frees were ignored; they will be listed at exit");
}

/* The block that starts at `pointer`, in quarantine or not. Failing that, it reports the call. */
static bool find_block(void *pointer, struct block *block) {
    bool is_inside = heap_find_block((uintptr_t)pointer, block) &&
                     (block_is_quarantined(block) || !block_is_cached(block));
    if (is_inside && block->start == (uintptr_t)pointer)
        return true;
    refuse(SNAPSHOT_INVALID_FREE, is_inside ? block : NULL);
    return false;
}

static void free_block(const struct block *block) {
    void *start = (void *)block->start;
    if (block->span->kind != KIND_MALLOC)
        release(block);
    else if (!quarantine_block(block))
        refuse(SNAPSHOT_DOUBLE_FREE, block);
    else if (options.diagnose)
        misuse_note_free(block, tracking_stack());
    /* Until here the block must not be released. */
    HOLD_POINTER(start);
}

void protected_free(void *pointer) {
    int saved_errno = errno;
    struct block block;
    if (find_block(pointer, &block))
        free_block(&block);
    errno = saved_errno;
}

/* A large block never gives up its last pages: there may be pointers into them. */
static bool stays_in_place(const struct block *block, size_t size) {
    if (size > block->size)
        return !block->span->size_class && resize_in_place(block, size, false);
    return size_suits_slot(size, block->size) &&
           (!options.diagnose || block->size - size <= MOST_SLACK);
}

static void *new_block(size_t size) {
    if (options.diagnose)
        return tracking_allocate(size, GRANULE);
    void *cached = cached_block(size);
    return cached ? cached : allocate(KIND_MALLOC, size);
}

void *protected_resize(void *pointer, size_t size) {
    struct block block;
    if (!size) {
        protected_free(pointer);
        return NULL;
    }
    if (!find_block(pointer, &block)) {
        errno = EINVAL;
        return NULL;
    }
    if (block.span->kind != KIND_MALLOC)
        return reallocate(&block, size);
    bool is_freed = block_is_quarantined(&block);
    if (!is_freed && stays_in_place(&block, size)) {
        if (options.diagnose)
            tracking_note_resize(pointer, size);
        return pointer;
    }
    void *moved = new_block(size);
    if (!moved)
        return size <= block.size && !is_freed ? pointer : NULL;
    memcpy(moved, pointer, min_size(size, block.size));
    free_block(&block);
    return moved;
}
