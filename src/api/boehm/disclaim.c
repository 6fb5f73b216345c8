/* Disclaim procedures may take locks that a stopped thread holds, so a cycle keeps their blocks,
   and each is asked about and freed once the program runs again. */
#include "api/boehm/disclaim.h"

#include "api/boehm/heap_walk.h"
#include "api/boehm/kinds.h"
#include "collect/address_table.h"
#include "collect/gc_cycle.h"

static struct address_table pending;
static uint64_t disclaiming_kinds;

EXPORT void GC_register_disclaim_proc(int number, GC_disclaim_proc disclaim, int keep_contents) {
    struct boehm_kind *kind = &boehm_kinds[checked_kind(number)];
    if (GC_find_leak)
        return;
    kind->disclaim_keeps_contents = keep_contents;
    kind->disclaim = disclaim;
    STORE_RELAXED(gc_client.reaches_dead_blocks, true);
    __atomic_fetch_or(&disclaiming_kinds, (uint64_t)1 << number, __ATOMIC_RELEASE);
}

bool disclaim_is_pending(const void *block) {
    return address_table_find(&pending, block);
}

void disclaim_cancel(const void *block) {
    struct address_entry *entry = address_table_find(&pending, block);
    if (entry)
        address_table_remove(&pending, entry);
}

static void ask_and_free(void *block, void *kind) {
    lock_acquire(&cycle_lock);
    bool kept = !disclaim_is_pending(block) || ((struct boehm_kind *)kind)->disclaim(block);
    disclaim_cancel(block);
    lock_release(&cycle_lock);
    if (!kept)
        GC_free(block);
}

static void hold_back_contents(const struct block *block, void *marker) {
    if (boehm_kinds[block->span->kind].disclaim_keeps_contents && block_is_unreached(block))
        mark_contents(marker, block);
    marker_drain_if_long(marker);
}

static void condemn(const struct block *block, void *deferred) {
    struct block_call call = {ask_and_free, (void *)block->start, &boehm_kinds[block->span->kind]};
    if (block_is_unreached(block) &&
        !(block_queue_add(deferred, call) && address_table_add(&pending, call.block)))
        mark_block(boehm.marker, block);
}

void disclaim_select(struct marker *marker, struct block_queue *deferred) {
    if (!disclaiming_kinds)
        return;
    address_table_trim(&pending);
    size_t waiting = block_queue_length(deferred);
    visit_blocks(disclaiming_kinds, hold_back_contents, marker);
    marker_drain(marker);
    visit_blocks(disclaiming_kinds, condemn, deferred);
    block_queue_mark(deferred, marker, waiting);
    marker_drain(marker);
}

static int finalized_kind;

/* The closure is in the word before the program's data; a block never handed out has none. */
static int call_closure(void *block) {
    const struct GC_finalizer_closure **header = block;
    if (*header)
        (*header)->proc(header + 1, (*header)->cd);
    return 0;
}

static void create_finalized_kind(void) {
    GC_register_displacement(sizeof(void *));
    finalized_kind = (int)GC_new_kind(NULL, GC_DS_LENGTH, 1, 1);
    GC_register_disclaim_proc(finalized_kind, call_closure, 1);
}

EXPORT void GC_init_finalized_malloc(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, create_finalized_kind);
}

EXPORT void *GC_finalized_malloc(size_t size, const struct GC_finalizer_closure *closure) {
    GC_init_finalized_malloc();
    const struct GC_finalizer_closure **header =
        GC_malloc_kind(saturating_add(size, sizeof *header), finalized_kind);
    if (!header)
        return NULL;
    *header = closure;
    return header + 1;
}
