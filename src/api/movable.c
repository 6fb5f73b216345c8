/* The calls that make, pin, hash and pack movable objects, and their part in a cycle. */
#include "alloc/caches.h"
#include "api/boehm/finalization.h"
#include "api/boehm/layer.h"
#include "api/layouts.h"
#include "base/options.h"
#include "cgc.h"
#include "collect/address_table.h"
#include "collect/allocate.h"
#include "collect/evacuation.h"
#include "collect/gc_cycle.h"
#include "collect/totals.h"
#include "heap/large.h"
#include "heap/page_runs.h"

/* Under stress, cycles may copy this many bytes for each one allocated. */
enum { STRESS_COPY_RATIO = 8 };

/* For the cycle that this thread has asked for. */
static __thread bool wants_packing;

static void mark_hidden_addresses(struct marker *marker) {
    gc_client.mark_more_roots(marker);
    finalization_mark_registered(marker);
}

static void move_objects(struct marker *marker, bool automatic, bool minor) {
    static size_t stress_resumes_at;
    size_t allocated = totals_allocated(POOL_COLLECTED);
    bool stresses = options.stress && (!automatic || allocated >= stress_resumes_at);
    if (minor && !stresses)
        return;
    enum evacuation aim = stresses        ? EVACUATE_EVERYTHING
                          : wants_packing ? EVACUATE_TO_PACK
                                          : EVACUATE_IF_IT_PAYS;
    wants_packing = false;
    boehm.marker = marker;
    size_t moved = evacuate(marker, aim, mark_hidden_addresses);
    boehm.marker = NULL;
    STORE_RELAXED(totals.moved_bytes, totals.moved_bytes + moved);
    if (stresses)
        stress_resumes_at = allocated + moved / STRESS_COPY_RATIO;
}

EXPORT void cgc_compact(void) {
    /* A cached slot would keep its span. */
    if (own_cache)
        cache_flush(own_cache);
    wants_packing = true;
    GC_gcollect_and_unmap();
    wants_packing = false;
    lock_acquire(&page_lock);
    heap_trim_tables();
    lock_release(&page_lock);
}

static void *take_block(unsigned kind, size_t size) {
    void *block = size <= LARGEST_SMALL_SIZE ? cache_take(fast_cache, kind, size) : NULL;
    if (block)
        return block;
    if (!LOAD_RELAXED(gc_client.move_objects))
        STORE_RELAXED(gc_client.move_objects, move_objects);
    block = allocate(kind, size);
    if (block || size > LARGEST_SIZE)
        return block;
    /* Holes among objects of other layouts may add up to whole pages. */
    cgc_compact();
    return allocate(kind, size);
}

/* Until its label is written an object is zero, and pinned by the caller. */
static NEVER_INLINE void *new_slowly(const cgc_layout *layout, size_t size) {
    unsigned kind = layout_kind(layout, size <= LARGEST_SMALL_SIZE ? class_for(size) : 0);
    if (!kind) {
        errno = ENOMEM;
        return NULL;
    }
    if (kind != layouts.labelled_kind) {
        if (!layout->element.size && size <= LARGEST_SMALL_SIZE &&
            !LOAD_RELAXED(layout->group_offset))
            STORE_RELAXED(((cgc_layout *)layout)->group_offset,
                          offsetof(struct cache, groups[kind][class_for(size)]));
        return take_block(kind, size);
    }
    char *object = take_block(kind, saturating_add(size, sizeof layout->label));
    if (object) {
        size_t slot_size = span_at((uintptr_t)object)->slot_size;
        ((any_word *)(object + slot_size))[-1] = layout->label;
    }
    return object;
}

static NEVER_INLINE void *new_fixed_slowly(const cgc_layout *layout) {
    if (!layout)
        return REFUSE("cgc_new: the layout is NULL");
    if (layout->element.size)
        return REFUSE("cgc_new: the layout is an array's, which needs cgc_new_array");
    return new_slowly(layout, layout->head.size);
}

EXPORT LINE_ALIGNED void *cgc_new(const cgc_layout *layout) {
    size_t offset = LIKELY(layout) ? LOAD_RELAXED(layout->group_offset) : 0;
    struct slot_group *group = (struct slot_group *)((char *)fast_cache + offset);
    void *object = LIKELY(offset) ? group_take(group, group->size) : NULL;
    return LIKELY(object) ? object : new_fixed_slowly(layout);
}

SYNONYM(cgc_new_by_call, cgc_new) __attribute__((malloc));
_Static_assert(offsetof(cgc_layout, group_offset) == 0, "programs have cgc_inline.h compiled in");

/* With a byte more, so that a slot that points just past the end follows this array. */
static ALWAYS_INLINE void *new_array(const cgc_layout *layout, size_t count) {
    size_t size =
        saturating_add(saturating_multiply(count, layout->element.size), layout->head.size + 1);
    unsigned kind = size <= LARGEST_SMALL_SIZE ? LOAD_ACQUIRE(layout->kinds[class_for(size)]) : 0;
    void *array = kind && kind != layouts.labelled_kind ? cache_take(fast_cache, kind, size) : NULL;
    return LIKELY(array) ? array : new_slowly(layout, size);
}

EXPORT void *cgc_new_array(const cgc_layout *layout, size_t count) {
    if (UNLIKELY(!layout || !layout->element.size))
        return REFUSE("cgc_new_array: the layout is not one from cgc_layout_array");
    return new_array(layout, count);
}

EXPORT void *cgc_new_bytes(size_t size) {
    static cgc_layout bytes = {.sort = LAYOUT_NO_POINTERS, .element.size = 1};
    boehm_start();
    return new_array(&bytes, size);
}

/* From an object to an uncollectable block that points to it; the flags count its pins. */
static struct address_table pins;

static bool find_collected_block(const void *address, struct block *block) {
    return heap_find_block((uintptr_t)address, block) && span_pool(block->span) == POOL_COLLECTED;
}

/* False if the object has no entry and no `holder` is offered, or if memory is out. */
static bool add_pin(void *object, void ***holder) {
    lock_acquire(&cycle_lock);
    struct address_entry *entry = address_table_find(&pins, object);
    if (!entry && *holder && (entry = address_table_add(&pins, object))) {
        **holder = object;
        entry->value = *holder;
        *holder = NULL;
    }
    if (entry)
        entry->flags += entry->flags < UINT32_MAX;
    lock_release(&cycle_lock);
    return entry;
}

EXPORT int cgc_pin(const void *object) {
    struct block block;
    void **holder = NULL;
    if (!find_collected_block(object, &block) || add_pin((void *)block.start, &holder))
        return 0;
    holder = allocate(KIND_UNCOLLECTABLE, sizeof *holder);
    bool pinned = add_pin((void *)block.start, &holder);
    GC_free(holder);
    if (!pinned)
        errno = ENOMEM;
    return pinned ? 0 : -1;
}

EXPORT void cgc_unpin(const void *object) {
    struct block block;
    if (!find_collected_block(object, &block))
        return;
    void *holder = NULL;
    lock_acquire(&cycle_lock);
    struct address_entry *entry = address_table_find(&pins, (void *)block.start);
    /* A count that has reached its limit stays there. */
    if (entry && entry->flags < UINT32_MAX && --entry->flags == 0) {
        holder = entry->value;
        address_table_remove(&pins, entry);
        address_table_trim(&pins);
    }
    lock_release(&cycle_lock);
    if (!entry)
        log_fatal("cgc_unpin(%p): the object is not pinned", object);
    GC_free(holder);
}

/* One to one, and only 0 gives 0. */
static uint64_t scramble(uint64_t bits) {
    for (int round = 0; round < 2; round++)
        bits = (bits ^ bits >> 32) * 0x9e3779b97f4a7c15;
    return bits ^ bits >> 32;
}

/* A new object may inherit the note of a dead one, which no live object then shares. */
EXPORT size_t cgc_identity_hash(const void *object) {
    static uint64_t hashed;
    struct block block;
    if (!heap_find_block((uintptr_t)object, &block))
        return scramble((uintptr_t)object);
    if (!kind_is_movable(block.span->kind) || !block.span->size_class)
        return scramble(block.start);
    uint64_t *note = block_note(&block);
    if (!note)
        log_fatal("cgc_identity_hash: out of memory");
    uint64_t hash = LOAD_RELAXED(*note);
    if (!hash) {
        uint64_t fresh = scramble(ADD_RELAXED(hashed, 1));
        if (__atomic_compare_exchange_n(note, &hash, fresh, false, __ATOMIC_RELAXED,
                                        __ATOMIC_RELAXED))
            hash = fresh;
    }
    /* The note is the object's only while it stays. */
    HOLD_POINTER(object);
    return hash;
}
