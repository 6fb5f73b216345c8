/* Searches every root and marked block again, and what the kernel holds, at every byte, for
   addresses that are tagged, scrambled, or just outside their block. */
#include "collect/rescue.h"

#include <string.h>

#include "alloc/caches.h"
#include "collect/finalizers.h"
#include "collect/hiders.h"
#include "collect/malloc_cycle.h"
#include "collect/totals.h"
#include "heap/large.h"
#include "os/kernel_data.h"
#include "world/changes.h"
#include "world/roots.h"

/* A 1-based array of elements up to this size is held from before its start. */
enum { LARGEST_LEAD = 32 };
/* The start of one block is also the end of the one before. Following that reading without limit
   would run from one lost list to the next through the whole heap. It is followed for some rounds
   whatever they reach, and further while that is little. */
enum { AMBIGUOUS_ROUNDS = 3 };
#define DEEP_AMBIGUOUS_BYTES MEGABYTES(1)

#define ADDRESS_BITS 0xffffffffffff

static struct {
    struct meta_array neighbours; /* of uintptr_t: addresses that only the other reading keeps */
    size_t round, followed, due;  /* the round takes the neighbours up to number `due` */
    enum kernel_data_result kernel;
    uintptr_t key;
    size_t bytes; /* searched so far */
} search;

static bool find_unreached(uintptr_t address, struct block *block) {
    return heap_find_block(address, block) && block_is_unreached(block);
}

static void consider_neighbour(struct marker *marker, uintptr_t address, bool ambiguous) {
    struct block block;
    if (!find_unreached(address, &block) || address - block.start >= usable_size(&block))
        return;
    uintptr_t *later = ambiguous ? meta_array_append(&search.neighbours, sizeof *later) : NULL;
    if (later)
        *later = address;
    else
        mark_block(marker, &block);
}

static void consider(struct marker *marker, uintptr_t address) {
    struct block block;
    if (!heap_contains(address - 1))
        return;
    bool inside = heap_find_block(address, &block);
    if (inside)
        mark_block(marker, &block);
    /* Low bits may be a tag on an address that is one past the end. */
    uintptr_t untagged = align_down(address, sizeof(uintptr_t));
    if (!inside || untagged == block.start)
        consider_neighbour(marker, untagged - 1, inside);
    if (inside && address != block.start && block.start + block.size - address <= LARGEST_LEAD)
        consider_neighbour(marker, block.start + block.size, true);
    for (size_t lead = GRANULE; lead <= LARGEST_LEAD; lead += GRANULE)
        if (!inside || (address != block.start && address + lead > block.start + block.size))
            consider_neighbour(marker, address + lead, inside);
    if (inside && address == block.start && block.size == GRANULE)
        consider_neighbour(marker, address + GRANULE, true);
}

typedef uint16_t halves __attribute__((vector_size(16), aligned(1), may_alias));

/* Whether a heap address could start at one of 16 bytes, going by its bits 32 to 47. */
static bool may_hold_address(uintptr_t place, uint16_t lowest, uint16_t spread) {
    halves hits = (halves)(*(const halves *)(place + 4) - lowest <= spread) |
                  (halves)(*(const halves *)(place + 5) - lowest <= spread);
    uint64_t words[2];
    memcpy(words, &hits, sizeof words);
    return words[0] | words[1];
}

static void search_range(void *marker, uintptr_t start, uintptr_t end) {
    search.bytes += end - start;
    uint16_t lowest = (uint16_t)(heap.start >> 32);
    uint16_t spread = (uint16_t)(((heap.start + heap.size) >> 32) - lowest);
    for (uintptr_t place = start; place + sizeof(uintptr_t) <= end; place += 16) {
        if (place + 24 <= end && !may_hold_address(place, lowest, spread))
            continue;
        for (uintptr_t at = place; at < place + 16 && at + sizeof(uintptr_t) <= end; at++)
            if ((unaligned_word_at(at) & ADDRESS_BITS) - heap.start <= heap.size)
                consider(marker, unaligned_word_at(at) & ADDRESS_BITS);
    }
    for (uintptr_t at = align_up(start, 8); at + sizeof(uintptr_t) <= end; at += sizeof(uintptr_t))
        if (heap_contains(unscramble(unaligned_word_at(at), search.key)))
            consider(marker, unscramble(unaligned_word_at(at), search.key));
}

static void queue_run(void *marker, uintptr_t start, uintptr_t end) {
    mark_part_of_run(marker, (struct range){start, end}, (struct range){start, end});
}

/* Of every kind: a malloc pointer may sit in a pointer-free block. Cached slots are left out,
   since what a freed block held must keep nothing alive. */
static void queue_marked_blocks(struct marker *marker, struct span *span) {
    if (span->shelved)
        return;
    slot_bits marked;
    bool has_keys = span->kind == KIND_MALLOC && span->size_class && !span->guarded;
    caches_find_blocks_in_use(span, marked);
    for (size_t word = 0; word < span_words(span); word++) {
        marked[word] &= span_reached(span, word);
        for (uint64_t bits = has_keys ? marked[word] : 0; bits; bits &= bits - 1) {
            uintptr_t block = span_start(span) + (word * 64 + lowest_bit(bits)) * span->slot_size;
            if (has_free_key((void *)block))
                marked[word] ^= bits & -bits;
        }
    }
    span_visit_runs(span, marked, queue_run, marker);
    marker_drain(marker);
}

static bool follow_neighbours(struct marker *marker) {
    while (marker_drain(marker)) {
        if (search.followed == search.due) {
            if (++search.round <= AMBIGUOUS_ROUNDS)
                search.bytes = 0;
            if (search.followed == search.neighbours.count || search.bytes > DEEP_AMBIGUOUS_BYTES) {
                search.round = search.followed = search.due = search.neighbours.count = 0;
                return true;
            }
            search.due = search.neighbours.count;
        }
        const uintptr_t *addresses = search.neighbours.items;
        struct block block;
        for (size_t end = min_size(search.followed + 4096, search.due); search.followed < end;)
            if (find_unreached(addresses[search.followed++], &block))
                mark_block(marker, &block);
        if (marker_is_late(marker))
            break;
    }
    return false;
}

static void search_roots(struct marker *marker) {
    mark_roots(marker, ROOTS_ORDINARY | ROOTS_UNUSUAL);
    if (changes_are_cut_short())
        return;
    finalizers_mark_roots(marker);
    search.kernel = kernel_data_visit(mark_like_stack, marker);
}

static bool any_span(const struct span *span) {
    return span;
}

void rescue_begin(struct marker *marker) {
    search.key = scrambling_key();
    search.round = search.followed = search.due = search.neighbours.count = 0;
    marker_divert(marker, search_range);
}

bool rescue_from_blocks(struct marker *marker) {
    return walk_spans(marker, queue_marked_blocks);
}

bool rescue_from_roots(struct marker *marker) {
    static const struct tracing tracing = {search_roots, follow_neighbours, any_span};
    return catch_up(marker, &tracing);
}

bool rescue_end(struct marker *marker) {
    marker_divert(marker, NULL);
    meta_array_free(&search.neighbours, sizeof(uintptr_t));
    if (search.kernel == KERNEL_DATA_IO_URING)
        malloc_cycle_stop_reclaiming(IO_URING_HIDES);
    else if (search.kernel != KERNEL_DATA_COMPLETE)
        totals_note_skipped("data that waits in the kernel could not be read");
    return search.kernel == KERNEL_DATA_COMPLETE;
}
