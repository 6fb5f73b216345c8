/* Spans of one kind and size class share a layout, so their survivors can fill each other's holes:
   packing needs no spare memory. The pinned and the fullest spans are kept, as many as hold every
   survivor, and the rest are emptied into them. */
#include "collect/evacuation.h"

#include <string.h>

#include "collect/layout.h"
#include "collect/pacer.h"
#include "collect/totals.h"
#include "heap/arena.h"

#define WORTH_PACKING MEGABYTES(4)

/* A span of the first rank is kept in any case. The later the rank, the emptier the span. */
enum { RANKS = 9, LONGEST_WAIT = 63 };

/* The spans of one kind and size class. */
struct family {
    size_t survivors;
    uint32_t ranked[RANKS]; /* how many spans have each rank; later, how many of them to keep */
    uint32_t filling, last; /* the list of kept spans, from the one that is being filled */
    uint32_t word;          /* that one has no hole before this word of its bitmaps */
};

struct plan {
    enum evacuation aim;
    size_t pages; /* of the heap when the tables were made */
    struct family (*families)[CLASS_COUNT];
    /* By page: the objects that may move, then those that will, then those that have. */
    slot_bits *moving;
    uint32_t *next_kept;
    uint8_t *ranks;       /* plus one, so that 0 is for a span with no survivors */
    struct range sources; /* holds every object that has moved */
    size_t moved_bytes, emptied_bytes;
};

static bool may_be_emptied(const struct span *span) {
    return kind_is_movable(span->kind) && span->size_class && !span->guarded;
}

static size_t count_survivors(const struct span *span) {
    size_t count = 0;
    for (size_t word = 0; word < span_words(span); word++) {
        uint64_t live = span_reached(span, word);
        count += live ? count_bits(live) : 0;
    }
    return count;
}

static bool is_sparse(const struct span *span, size_t survivors) {
    return 2 * survivors <= span->slots;
}

struct census {
    size_t work;  /* the bytes that two more passes over the live data would read */
    size_t holes; /* in sparse spans */
    size_t idle;  /* of those, the ones that have lain unused since the last cycle */
};

static struct census take_census(size_t scanned_bytes) {
    struct census census = {0};
    FOR_EACH_SPAN(span) {
        size_t survivors = may_be_emptied(span) ? count_survivors(span) : 0;
        census.work += survivors * span->slot_size;
        if (survivors && is_sparse(span, survivors)) {
            census.holes += (span->slots - survivors) * span->slot_size;
            census.idle += span->free_slots * span->slot_size;
        }
    }
    census.work = max_size(census.work, scanned_bytes);
    return census;
}

/* Holes cost nothing if allocation is about to fill them, so they must exceed the pacer's room. */
static bool packing_pays(struct census census) {
    return census.holes >= max_size(2 * census.work, WORTH_PACKING) ||
           census.idle >= max_size(census.work / 4, WORTH_PACKING);
}

static struct family *family_of(const struct plan *plan, const struct span *span) {
    return &plan->families[span->kind][span->size_class];
}

static size_t rank_of(const struct plan *plan, const struct span *span, size_t survivors) {
    for (size_t word = 0; word < span_words(span); word++)
        if (span_reached(span, word) != plan->moving[span_page(span)][word])
            return 0;
    if (plan->aim == EVACUATE_IF_IT_PAYS && !is_sparse(span, survivors))
        return 0;
    return ((span->slots - survivors) * (RANKS - 1) + span->slots - 1) / span->slots;
}

static void set_quotas(struct family *family, size_t slots) {
    size_t needed = max_size((family->survivors + slots - 1) / slots, family->ranked[0]);
    for (size_t rank = 0; rank < RANKS; rank++) {
        family->ranked[rank] = (uint32_t)min_size(family->ranked[rank], needed);
        needed -= family->ranked[rank];
    }
}

static void keep(struct plan *plan, const struct span *span) {
    struct family *family = family_of(plan, span);
    uint32_t page = (uint32_t)span_page(span);
    *(family->last ? &plan->next_kept[family->last] : &family->filling) = page;
    family->last = page;
    memset(plan->moving[page], 0, sizeof(slot_bits));
}

/* Among equals the lowest are kept, which frees the top of the heap. */
static void choose_kept_spans(struct plan *plan) {
    FOR_EACH_SPAN(span) {
        size_t survivors = may_be_emptied(span) ? count_survivors(span) : 0;
        if (survivors) {
            family_of(plan, span)->survivors += survivors;
            size_t rank = rank_of(plan, span, survivors);
            family_of(plan, span)->ranked[rank]++;
            plan->ranks[span_page(span)] = (uint8_t)(rank + 1);
        }
    }
    for (uint64_t rest = layouts.movable_kinds; rest; rest &= rest - 1)
        for (size_t size_class = 1; size_class < CLASS_COUNT; size_class++)
            set_quotas(&plan->families[lowest_bit(rest)][size_class],
                       size_classes.of[size_class].slots);
    FOR_EACH_SPAN(span) {
        if (!may_be_emptied(span) || !plan->ranks[span_page(span)])
            continue;
        uint32_t *quota = &family_of(plan, span)->ranked[plan->ranks[span_page(span)] - 1];
        if (*quota) {
            --*quota;
            keep(plan, span);
        } else {
            plan->emptied_bytes += span->pages * HEAP_PAGE_SIZE;
        }
    }
}

static uint32_t next_to_fill(const struct plan *plan, const struct span *source, uint32_t full) {
    if (plan->aim != EVACUATE_EVERYTHING)
        return plan->next_kept[full];
    struct span *span =
        arena_add_span(arena_numbered(source->arena), source->kind, source->size_class);
    if (span)
        zero_lines(span_unreached(span), sizeof(slot_bits));
    return span ? (uint32_t)span_page(span) : 0;
}

/* A slot that is free, or whose object is dead. */
static bool find_hole(const struct plan *plan, const struct span *source, struct block *hole) {
    struct family *family = family_of(plan, source);
    do {
        struct span *span = &heap.spans[family->filling];
        for (; family->word < span_words(span); family->word++) {
            size_t first = family->word * (size_t)64;
            uint64_t holes = ~span_reached(span, family->word) & low_bits(span->slots - first);
            if (!holes)
                continue;
            *hole = span_block(span, first + lowest_bit(holes));
            return true;
        }
        family->word = 0;
    } while ((family->filling = next_to_fill(plan, source, family->filling)));
    return false;
}

/* A movable object's note is its identity hash. */
static bool move_note(const struct block *from, const struct block *to) {
    uint64_t *old = from->span->notes ? &from->span->notes[from->slot] : NULL;
    if (!old || !*old)
        return true;
    uint64_t *note = block_note(to);
    if (note) {
        *note = *old;
        *old = 0;
    }
    return note;
}

/* The old copy's first word becomes its forwarding address. */
static void move(const struct block *from, const struct block *to) {
    if (!bitmap_test(to->span->allocated, to->slot)) {
        arena_claim_slot(to->span, to->slot);
        /* The sweep will count the old copy. */
        totals.reclaimed[POOL_COLLECTED] -= to->size;
    }
    bitmap_clear(span_unreached(to->span), to->slot);
    bitmap_set(span_old(to->span), to->slot);
    bitmap_set(span_unreached(from->span), from->slot);
    memcpy((void *)to->start, (const void *)from->start, from->size);
    *(any_word *)from->start = to->start;
}

static void empty_span(struct plan *plan, struct span *span) {
    uint64_t *moving = plan->moving[span_page(span)];
    struct block from = {.size = span->slot_size, .span = span}, to;
    /* Too far apart for the processor to foresee. */
    for (size_t word = 0; word < span_words(span); word++)
        for (uint64_t bits = moving[word]; bits; bits &= bits - 1)
            __builtin_prefetch((char *)span_start(span) +
                               (word * 64 + lowest_bit(bits)) * from.size);
    for (; (from.slot = bitmap_find(moving, from.slot, span->slots, true)) < span->slots;
         from.slot++) {
        from.start = span_start(span) + from.slot * from.size;
        if (!find_hole(plan, span, &to) || !move_note(&from, &to)) {
            bitmap_clear(moving, from.slot);
            continue;
        }
        move(&from, &to);
        plan->sources.start = min_size(plan->sources.start, from.start);
        plan->sources.end = from.start + from.size;
        plan->moved_bytes += from.size;
    }
}

static void move_objects(struct plan *plan) {
    FOR_EACH_SPAN(span) {
        if (span_page(span) >= plan->pages)
            break;
        if (may_be_emptied(span))
            empty_span(plan, span);
        else
            memset(plan->moving[span_page(span)], 0, sizeof(slot_bits));
    }
}

/* A pointer keeps its offset into the object, so it may be interior or carry a tag. */
static ALWAYS_INLINE void update_slots(void *context, uintptr_t start, uintptr_t end,
                                       unsigned immediate_tags) {
    const struct plan *plan = context;
    uintptr_t low = plan->sources.start, extent = plan->sources.end - low;
    for (any_word *slot = (any_word *)start; slot < (any_word *)end; slot++) {
        uintptr_t word = *slot;
        if (word - low >= extent || immediate_tags >> word % GRANULE & 1)
            continue;
        const struct page *page = page_of(word);
        size_t number = page_slot(page, word);
        uintptr_t old = page_start(page->first_page) + number * page->slot_size;
        if (bitmap_test(plan->moving[page->first_page], number))
            *slot = *(const any_word *)old + (word - old);
    }
}

static void update_objects(void *plan, uintptr_t start, uintptr_t end) {
    layout_visit_part((struct range){start, end}, update_slots, plan);
}

static void update_pointers(struct plan *plan) {
    FOR_EACH_SPAN(span) {
        if (!kind_is_movable(span->kind) || !kinds[span->kind].has_pointers || span->guarded)
            continue;
        slot_bits live;
        for (size_t word = 0; word < span_words(span); word++)
            live[word] = span_reached(span, word);
        span_visit_runs(span, live, update_objects, plan);
    }
}

static void carry_out(struct plan *plan, struct marker *marker, pin_source *more_pins) {
    size_t families = sizeof(struct family[KIND_LIMIT][CLASS_COUNT]);
    size_t size = families + plan->pages * (sizeof *plan->moving + sizeof *plan->next_kept + 1);
    char *tables = meta_alloc(size);
    if (!tables)
        return;
    plan->families = (void *)tables;
    plan->moving = (void *)(tables + families);
    plan->next_kept = (void *)(plan->moving + plan->pages);
    plan->ranks = (void *)(plan->next_kept + plan->pages);
    if (pins_find(marker, more_pins, plan->moving)) {
        if (plan->aim != EVACUATE_EVERYTHING)
            choose_kept_spans(plan);
        move_objects(plan);
    }
    if (plan->moved_bytes)
        update_pointers(plan);
    meta_free(tables, size);
}

size_t evacuate(struct marker *marker, enum evacuation aim, pin_source *more_pins) {
    /* Where pins spoil the attempts, they are made ever more seldom. */
    static size_t wait, waited;
    struct census census = {0};
    if (aim == EVACUATE_IF_IT_PAYS &&
        (waited++ < wait || !packing_pays(census = take_census(marker_scanned_bytes(marker)))))
        return 0;
    struct plan plan = {aim, heap.size >> HEAP_PAGE_SHIFT, .sources = {UINTPTR_MAX, 0}};
    carry_out(&plan, marker, more_pins);
    wait = plan.emptied_bytes < census.holes / 2 ? min_size(2 * wait + 1, LONGEST_WAIT) : 0;
    waited = 0;
    /* Far more than a swing in live data explains: the pacer must not hold on to it. */
    if (plan.emptied_bytes > max_size(8 * census.work, 8 * WORTH_PACKING))
        pacer_forget_peak();
    return plan.moved_bytes;
}
