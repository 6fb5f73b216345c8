/* Goes through the spans, for visitors of blocks and for the calls that print the heap. */
#include "api/boehm/heap_walk.h"

#include "alloc/caches.h"
#include "api/boehm/kinds.h"
#include "cgc/gc/gc_inline.h"

/* While the program runs, the visitor gets blocks from a copy of the span and no heap lock is held,
   so that it may call malloc. */
static struct span *copy_next_span(struct span *span, struct span *copy) {
    if (!boehm.marker)
        heap_lock_all();
    span = heap_next_span(span);
    if (span) {
        *copy = *span;
        caches_find_blocks_in_use(span, copy->allocated);
    }
    if (!boehm.marker)
        heap_unlock_all();
    return span;
}

void visit_blocks(uint64_t kind_bits, block_visitor *visit, void *context) {
    struct span copy;
    for (struct span *span = NULL; (span = copy_next_span(span, &copy));) {
        for (size_t slot = 0; kind_bits >> copy.kind & 1 && slot < copy.slots; slot++) {
            struct block block = {span_start(span) + slot * copy.slot_size, copy.slot_size, span,
                                  slot};
            if (bitmap_test(copy.allocated, slot))
                visit(&block, context);
        }
    }
}

EXPORT void GC_print_free_list(int number, size_t granules) {
    unsigned kind = checked_kind(number);
    size_t size = max_size(granules, 1) * GC_GRANULE_BYTES, free_slots = 0;
    struct span copy;
    for (struct span *span = NULL;
         size <= LARGEST_SMALL_SIZE && (span = copy_next_span(span, &copy));)
        if (copy.kind == kind && copy.size_class == class_for(size))
            free_slots += copy.free_slots;
    log_message("%zu free slots for %s blocks of %zu bytes", free_slots, kinds[kind].name, size);
}

EXPORT void GC_dump_regions(void) {
    struct span copy;
    for (struct span *span = NULL; (span = copy_next_span(span, &copy));)
        log_message("span at %p: %u pages, %s, %u of %u slots of %zu bytes free",
                    (void *)span_start(span), copy.pages, kinds[copy.kind].name, copy.free_slots,
                    copy.slots, copy.slot_size);
}
