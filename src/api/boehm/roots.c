/* Data segments, exclusions and thread storage as roots, and the calls with which a program adds
   roots and marks of its own during a cycle. */
#include "api/boehm/roots.h"

#include <link.h>
#include <string.h>

#include "api/boehm/descriptors.h"
#include "api/boehm/disclaim.h"
#include "api/boehm/heap_walk.h"
#include "api/boehm/kinds.h"
#include "base/options.h"
#include "collect/finalizers.h"
#include "collect/gc_cycle.h"
#include "os/thread_storage.h"
#include "world/added_roots.h"
#include "world/roots.h"
#include "world/world.h"

__attribute__((weak)) bool boehm_roots_by_default;

static struct {
    enum { UNCHOSEN, CHOSE_WIDE, CHOSE_BOEHM } choice;
    struct meta_array excluded; /* of struct range, disjoint and in order */
    GC_has_static_roots_func filter;
} roots;

/* The core marks from stacks itself, but a client's procedure expects one to pass the call on
   to. */
static void push_no_roots(void) {}

EXPORT GC_push_other_roots_proc GC_push_other_roots = push_no_roots;
ACCESSORS(GC_push_other_roots_proc, push_other_roots, GC_push_other_roots)

EXPORT void cgc_use_boehm_roots(int enabled) {
    lock_acquire(&cycle_lock);
    roots.choice = enabled ? CHOSE_BOEHM : CHOSE_WIDE;
    /* An open cycle would go on passing over what are roots from now on. */
    if (!enabled && !gc_client.root_scope)
        cycle_give_up();
    lock_release(&cycle_lock);
}

EXPORT void GC_register_has_static_roots_callback(GC_has_static_roots_func filter) {
    STORE_RELEASE(roots.filter, filter);
}

EXPORT void GC_clear_roots(void) {
    GC_remove_roots(NULL, (void *)UINTPTR_MAX);
}

/* The index of the first exclusion that ends after `address`. */
static size_t exclusion_after(uintptr_t address) {
    const struct range *list = roots.excluded.items;
    size_t low = 0;
    for (size_t count = roots.excluded.count; count;) {
        size_t half = count / 2;
        bool later = list[low + half].end <= address;
        low += later ? half + 1 : 0;
        count = later ? count - half - 1 : half;
    }
    return low;
}

static void exclude(struct range added) {
    if (!meta_array_reserve(&roots.excluded, sizeof added, roots.excluded.count + 1))
        boehm_abort("no memory to record an exclusion");
    struct range *list = roots.excluded.items;
    size_t first = exclusion_after(added.start), end = first;
    for (; end < roots.excluded.count && list[end].start <= added.end; end++)
        added = (struct range){min_size(added.start, list[end].start),
                               max_size(added.end, list[end].end)};
    memmove(list + first + 1, list + end, (roots.excluded.count - end) * sizeof added);
    list[first] = added;
    roots.excluded.count += first + 1 - end;
}

EXPORT void GC_exclude_static_roots(void *start, void *end) {
    boehm_start();
    lock_acquire(&cycle_lock);
    if (start < end)
        exclude((struct range){(uintptr_t)start, (uintptr_t)end});
    lock_release(&cycle_lock);
}

EXPORT void GC_clear_exclusion_table(void) {
    lock_acquire(&cycle_lock);
    roots.excluded.count = 0;
    /* An open cycle has passed over what was excluded. */
    cycle_give_up();
    lock_release(&cycle_lock);
}

static void mark_unless_excluded(void *marker, uintptr_t start, uintptr_t end, bool any_interior) {
    const struct range *list = roots.excluded.items;
    for (size_t i = exclusion_after(start); i < roots.excluded.count && list[i].start < end; i++) {
        mark_range_now(marker, start, list[i].start, any_interior);
        start = list[i].end;
    }
    mark_range_now(marker, start, end, any_interior);
}

static void mark_root(void *context, uintptr_t start, uintptr_t end) {
    const struct root *root = context;
    mark_unless_excluded(root->context, start, end, root_is_threads(root));
}

void boehm_roots_choose(void) {
    bool wide =
        roots.choice ? roots.choice == CHOSE_WIDE : !boehm_roots_by_default && !options.boehm_roots;
    gc_client.root_scope = wide ? ROOTS_ORDINARY : 0;
    gc_client.visit_root = roots.excluded.count ? mark_root : NULL;
}

static void mark_data(void *marker, uintptr_t start, uintptr_t end) {
    mark_unless_excluded(marker, start, end, false);
}

/* Most segments are small, and reading one costs less than asking which of its pages are
   written. */
static void mark_segment(struct marker *marker, uintptr_t start, uintptr_t end) {
    if (end - start <= KILOBYTES(12))
        mark_data(marker, start, end);
    else
        roots_read(start, end, mark_data, marker);
}

/* _dl_find_object takes no lock, so unlike dl_iterate_phdr it is safe with threads stopped. */
static void mark_data_segments(struct marker *marker) {
    uintptr_t done = 0;
    FOR_EACH_MAPPING(mapping, roots_maps()) {
        struct dl_find_object object;
        if (!mapping->writable || mapping->start < done ||
            _dl_find_object((void *)mapping->start, &object) != 0)
            continue;
        const struct mapping *last = mapping,
                             *limit = maps_first(roots_maps()) + roots_maps()->list.count;
        while (last + 1 < limit && last[1].start == last->end && last[1].writable)
            last++;
        done = min_size(last->end, (uintptr_t)object.dlfo_map_end);
        if (!roots.filter || roots.filter(object.dlfo_link_map->l_name, (void *)mapping->start,
                                          done - mapping->start))
            mark_segment(marker, mapping->start, done);
    }
}

/* An `end` of 0 stands for the end of the malloc block at `start`. */
static void mark_storage(void *marker, uintptr_t start, uintptr_t end) {
    struct block block;
    if (!end)
        end = start + (heap_find_block(start, &block) ? block.size
                                                      : foreign_block_size(roots_maps(), start));
    roots_read(start, end, mark_like_stack, marker);
}

static void mark_thread_storage(void *marker, const struct thread_state *thread) {
    thread_storage_visit(roots_maps(), thread->descriptor, mark_storage, marker);
}

void boehm_roots_mark(struct marker *marker) {
    if (!(gc_client.root_scope & ROOTS_ORDINARY)) {
        world_visit_threads(mark_thread_storage, marker);
        if (!GC_no_dls)
            mark_data_segments(marker);
    }
    GC_push_other_roots_proc push = GC_push_other_roots;
    if (push)
        push();
}

EXPORT int GC_is_tmp_root(void *address) {
    struct dl_find_object object;
    return !GC_no_dls && _dl_find_object(address, &object) == 0;
}

static struct marker *current_marker(void) {
    if (!boehm.marker)
        boehm_abort("roots can be pushed only while the collector is marking");
    return calling_marker ? calling_marker : boehm.marker;
}

/* Not queued: when memory is out the marker drops its queue, and recovers only what blocks hold. */
EXPORT void GC_push_all(void *start, void *end) {
    mark_range_now(current_marker(), (uintptr_t)start, (uintptr_t)end, false);
}

EXPORT void GC_push_conditional(void *start, void *end, int all) {
    (void)all;
    GC_push_all(start, end);
}

EXPORT void GC_push_all_eager(void *start, void *end) {
    mark_like_stack(current_marker(), (uintptr_t)start, (uintptr_t)end);
}

EXPORT void GC_push_finalizer_structures(void) {
    finalizers_mark_roots(current_marker());
}

EXPORT int GC_is_marked(const void *address) {
    struct block block;
    if (!LOAD_RELAXED(gc_client.reads_marks))
        STORE_RELAXED(gc_client.reads_marks, true);
    if (!find_gc_block(address, &block) ||
        ((boehm.marker || cycle.traced) && block_is_unreached(&block)))
        return 0;
    return boehm.marker || !disclaim_is_pending((void *)block.start);
}

EXPORT void GC_set_mark_bit(const void *address) {
    struct block block;
    if (!find_gc_block(address, &block))
        return;
    if (boehm.marker)
        mark_without_scanning(&block);
    disclaim_cancel((void *)block.start);
}

EXPORT void GC_clear_mark_bit(const void *address) {
    struct block block;
    if (boehm.marker && find_gc_block(address, &block))
        unmark_block(&block);
}

struct enumeration {
    GC_reachable_object_proc visit;
    void *data;
};

static void enumerate(const struct block *block, void *context) {
    const struct enumeration *call = context;
    if (GC_is_marked((void *)block->start))
        call->visit((void *)block->start, block->size, call->data);
}

EXPORT void GC_enumerate_reachable_objects_inner(GC_reachable_object_proc visit, void *data) {
    visit_blocks(EVERY_GC_KIND, enumerate, &(struct enumeration){visit, data});
}
