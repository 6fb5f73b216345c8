/* Traces the caller, allocates, and writes the note. */
#include "leak/tracking.h"

#include <pthread.h>
#include <string.h>
#include <sys/auxv.h>

#include "alloc/caches.h"
#include "base/log.h"
#include "base/options.h"
#include "collect/allocate.h"
#include "collect/cycle.h"
#include "collect/runtime.h"
#include "collect/totals.h"
#include "heap/usage.h"
#include "leak/call_sites.h"
#include "leak/trace.h"
#include "os/zone.h"
#include "world/world.h"

/* Without it, a pointer to the end of one block would keep the next from being reported. */
enum { PAD = 1 };

/* A pointer to a freed block would keep the slot's next owner from being reported, so the first
   blocks to be freed are not reused. A queue would cover long runs no better, and cost them the
   processor's cache. A large block keeps only its addresses, and counts for a fraction. */
enum { RETIRED_BYTES = 1 << 20, LARGE_DISCOUNT = 64 };

static struct {
    bool is_libc_ready, has_started;
    pthread_key_t key;
    size_t retired;
    struct note fresh; /* what every new note starts from */
} tracking;

static __thread struct {
    struct tracer *tracer; /* NULL while it is in use */
    bool has_had_tracer;
    unsigned disabled;
} thread;

bool note_keeps_alive(struct note note) {
    return note.is_tracked && (note.is_ignored || note.lineage != tracking.fresh.lineage);
}

static void end_thread(void *tracer) {
    thread.tracer = NULL;
    tracer_free(tracer);
}

__attribute__((constructor(102))) static void note_libc_ready(void) {
    tracking.is_libc_ready = true;
}

/* In a static program, libc allocates while it sets up the tables that tracing needs. */
static bool start(void) {
    if (!tracking.is_libc_ready && !getauxval(AT_BASE))
        return false;
    if (!LOAD_ACQUIRE(tracking.has_started)) {
        lock_acquire(&stacks_lock);
        if (!tracking.has_started && call_sites_start() && depot_start())
            STORE_RELEASE(tracking.has_started, pthread_key_create(&tracking.key, end_thread) == 0);
        lock_release(&stacks_lock);
    }
    return tracking.has_started;
}

/* For a thread's first allocation, for one in its last moments, and for one that a signal handler
   makes in the middle of another. */
static NEVER_INLINE struct trace trace_with_new_tracer(uintptr_t ip, uintptr_t sp, uintptr_t bp) {
    struct tracer *tracer = !locks_held && start() ? tracer_new() : NULL;
    if (!tracer)
        return (struct trace){0};
    struct trace trace = trace_stack(tracer, ip, sp, bp);
    if (thread.has_had_tracer) {
        tracer_free(tracer);
    } else {
        thread.has_had_tracer = true;
        thread.tracer = tracer;
        pthread_setspecific(tracking.key, tracer);
    }
    return trace;
}

/* The loader allocates before it maps a library, perhaps where another has been. It also does for
   a new thread, just after glibc may have taken signal 33 for itself. */
static NEVER_INLINE void follow_loader(void) {
    call_sites_drop_unloaded();
    world_keep_listening();
}

static ALWAYS_INLINE struct note note_for(struct frame caller) {
    struct tracer *tracer = thread.tracer;
    struct trace trace;
    if (LIKELY(tracer)) {
        thread.tracer = NULL;
        trace = trace_stack(tracer, caller.ip, caller.sp, caller.bp);
        thread.tracer = tracer;
    } else {
        trace = trace_with_new_tracer(caller.ip, caller.sp, caller.bp);
    }
    if (UNLIKELY(trace.is_loaders))
        follow_loader();
    struct note note = tracking.fresh;
    note.stack = trace.stack;
    note.is_tracked = true;
    note.is_ignored = thread.disabled > 0;
    return note;
}

/* False if the span has no notes yet. */
static ALWAYS_INLINE bool write_note(void *pointer, struct note note, size_t size) {
    const struct page *page = page_of((uintptr_t)pointer);
    const struct span *span = &heap.spans[page->first_page];
    struct note *notes = (struct note *)LOAD_ACQUIRE(span->notes);
    note.slack = span->slot_size - size;
    if (LIKELY(notes))
        notes[page_slot(page, (uintptr_t)pointer)] = note;
    return notes;
}

static NEVER_INLINE void write_first_note(void *pointer, struct note note, size_t size) {
    struct block block;
    find_block_at(pointer, "malloc", &block);
    block_note(&block);
    write_note(pointer, note, size);
}

/* The thread's cache, if calls need not be counted. */
static struct cache *tracking_cache(void) {
    return options.stats ? NULL : own_cache;
}

static size_t padded(size_t size) {
    return saturating_add(size, PAD);
}

static ALWAYS_INLINE void *allocate_noted(size_t size, size_t alignment, struct note note) {
    void *pointer = NULL;
    if (size < LARGEST_SMALL_SIZE && alignment <= GRANULE && tracking_cache())
        pointer = cache_pop(own_cache, size + PAD);
    bool is_quick = pointer;
    if (is_quick)
        memset(pointer, 0, page_of((uintptr_t)pointer)->slot_size);
    else
        pointer = allocate_aligned(KIND_MALLOC, padded(size), alignment, true);
    if (pointer && !write_note(pointer, note, size)) {
        write_first_note(pointer, note, size);
        is_quick = false;
    }
    if (!is_quick)
        wipe_stack();
    HOLD_POINTER(pointer); /* also rules out a tail call, which would skip LEAVES_NO_COPIES */
    return pointer;
}

LEAVES_NO_COPIES void *tracking_allocate(size_t size, size_t alignment) {
    return allocate_noted(size, alignment, note_for(CALLER_FRAME()));
}

static struct block owned_block(void *pointer, const char *caller) {
    struct block block;
    find_block_at(pointer, caller, &block);
    if (note_of(&block).is_retired)
        log_fatal("%s(%p): double free", caller, pointer);
    return block;
}

static bool is_retiring(void) {
    return LOAD_RELAXED(tracking.retired) < RETIRED_BYTES && !options.heap_limit;
}

static bool retire(const struct block *block) {
    bool is_large = !block->span->size_class;
    size_t cost = is_large ? block->size / LARGE_DISCOUNT : block->size;
    if (!is_retiring() || cost > RETIRED_BYTES || !note_of(block).is_tracked)
        return false;
    ADD_RELAXED(tracking.retired, cost);
    usage_add(POOL_MALLOC, -(ptrdiff_t)block->size);
    ADD_RELAXED(totals.freed[POOL_MALLOC], block->size);
    ((struct note *)block->span->notes)[block->slot] = (struct note){.is_retired = true};
    if (!is_large || !memory_discard((void *)block->start, block->size))
        memset((void *)block->start, 0, block->size);
    if (!is_large) {
        *(any_word *)block->start = free_key(block->start); /* stops the fast path of `free` */
    }
    return true;
}

static NEVER_INLINE void free_slowly(void *pointer) {
    struct block block = owned_block(pointer, "free");
    if (!retire(&block))
        release(&block);
}

/* The note stays, until the slot's next owner overwrites it. */
void tracking_free(void *pointer) {
    if (!is_retiring() && tracking_cache() && cache_free(own_cache, pointer))
        return;
    free_slowly(pointer);
    wipe_stack();
}

static ALWAYS_INLINE void *resize(struct block *block, size_t size, struct note note) {
    char *old = (char *)block->start;
    size_t old_size = block->size - note_of(block).slack;
    if (resize_in_place(block, padded(size), true)) {
        if (size < old_size) /* what is cut off must not keep anything alive */
            memset(old + size, 0, min_size(old_size, block->span->slot_size) - size);
        write_note(old, note, size);
        if (!block->span->size_class)
            wipe_stack();
        return old;
    }
    void *moved = allocate_noted(size, GRANULE, note);
    if (moved) {
        memcpy(moved, old, min_size(size, old_size));
        tracking_free(old);
    }
    return moved;
}

LEAVES_NO_COPIES void *tracking_resize(void *pointer, size_t size) {
    if (!size) {
        tracking_free(pointer);
        return NULL;
    }
    struct note note = note_for(CALLER_FRAME());
    struct block block = owned_block(pointer, "realloc");
    pointer = resize(&block, size, note);
    explicit_bzero(&block, sizeof block);
    return pointer;
}

stack_id tracking_stack(void) {
    /* The loader's allocations have not been watched. */
    if (!options.diagnose && !locks_held && LOAD_ACQUIRE(tracking.has_started))
        call_sites_drop_unloaded();
    return note_for(CALLER_FRAME()).stack;
}

void tracking_note_resize(void *pointer, size_t size) {
    write_note(pointer, note_for(CALLER_FRAME()), size);
}

void tracking_ignore(uintptr_t address) {
    struct block block;
    if (heap_find_block(address, &block) && note_of(&block).is_tracked)
        ((struct note *)block.span->notes)[block.slot].is_ignored = true;
}

void tracking_disable(void) {
    thread.disabled++;
}

void tracking_enable(void) {
    thread.disabled -= thread.disabled > 0;
}

void tracking_disown_blocks(void) {
    tracking.fresh.lineage++;
}
