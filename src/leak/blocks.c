/* Joins the block table with the notes that tracking has left. */
#include "leak/blocks.h"

#include "leak/tracking.h"
#include "os/pagemap.h"
#include "world/roots.h"

/* Past this size a block may be mostly untouched, and only its written pages are read. */
#define SPARSE_SIZE MEGABYTES(1)

/* False for a malloc slot that has been freed. In a cache, its note is its last owner's. */
static bool describe(const struct block *block, struct checked_block *checked) {
    const struct span *span = block->span;
    if (span->kind == KIND_MALLOC && span->size_class && !span->guarded &&
        has_free_key((void *)block->start))
        return false;
    struct note note = note_of(block);
    if (note.is_retired)
        return false;
    *checked = (struct checked_block){
        .start = block->start,
        .size = block->size - note.slack,
        .stack = note.stack,
        .kind = span->kind,
        .is_tracked = note.is_tracked && !note.is_ignored,
        .is_kept = note_keeps_alive(note) || span_pool(span) == POOL_UNCOLLECTABLE,
    };
    checked->is_lost = checked->is_tracked && block_is_unreached(block);
    return true;
}

bool checked_block_at(uintptr_t address, struct checked_block *checked) {
    struct block block;
    return heap_find_block(address, &block) && describe(&block, checked) &&
           address - block.start <= checked->size;
}

void checked_blocks_visit(checked_block_visitor *visit, void *context) {
    FOR_EACH_SPAN(span) {
        for (size_t slot = 0;
             (slot = bitmap_find(span->allocated, slot, span->slots, true)) < span->slots; slot++) {
            struct block block = span_block(span, slot);
            struct checked_block checked;
            if (describe(&block, &checked))
                visit(context, &checked);
        }
    }
}

struct scan {
    const struct checked_block *block;
    pointer_visitor *visit;
    void *context;
};

/* "Pointer-free" speaks only of collected blocks: such a block may well own a malloc block. */
static void scan_words(void *context, uintptr_t start, uintptr_t end) {
    const struct scan *scan = context;
    struct checked_block target;
    for (uintptr_t at = start; at + sizeof at <= end; at += sizeof at)
        if (heap_contains(*(const any_word *)at) &&
            checked_block_at(*(const any_word *)at, &target) &&
            (target.kind == KIND_MALLOC || kinds[scan->block->kind].has_pointers))
            scan->visit(scan->context, &target, page_reader_origin(at) - scan->block->start);
}

void checked_block_visit_pointers(const struct checked_block *block, pointer_visitor *visit,
                                  void *context) {
    struct scan scan = {block, visit, context};
    if (block->size >= SPARSE_SIZE || span_at(block->start)->guarded)
        roots_read(block->start, block->start + block->size, scan_words, &scan);
    else
        scan_words(&scan, block->start, block->start + block->size);
}

bool block_set_init(struct block_set *set) {
    set->size = heap.size / GRANULE / 8;
    set->bits = meta_alloc(set->size);
    return set->bits != NULL;
}

void block_set_free(struct block_set *set) {
    meta_free(set->bits, set->size);
}
