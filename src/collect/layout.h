/* Which words of a movable object hold pointers. An object has no header: the layout goes with the
   kind and size class of its span. When kinds run out, its last word names the layout. */
#ifndef CGC_COLLECT_LAYOUT_H
#define CGC_COLLECT_LAYOUT_H

#include "heap/heap.h"
#include "os/meta.h"

/* The fixed start of an object, or one of the elements that follow it. */
struct layout_part {
    size_t size;
    size_t words;            /* up to and including the last pointer slot */
    const uint64_t *slots;   /* a bit for each of those words */
    uint16_t immediate_tags; /* a bit for each value of a word's low four that is no pointer's */
};

enum layout_sort { LAYOUT_NO_POINTERS, LAYOUT_ALL_POINTERS, LAYOUT_MIXED };

struct cgc_layout {
    /* Both are 0 until known. */
    uint32_t group_offset;      /* of the slots for cgc_new's fast path, in any thread's cache */
    uint8_t kinds[CLASS_COUNT]; /* for an object of each size class */
    uint8_t sort;
    struct layout_part head, element; /* the element's size is 0 unless it is an array's */
    size_t label;                     /* 1 + its index in layouts.labelled, or 0 */
};

/* Changed under cycle_lock. */
struct layouts {
    uint64_t movable_kinds; /* a bit for each */
    unsigned labelled_kind; /* whose objects end with their layout's label */
    const struct cgc_layout *(*of_spans)[CLASS_COUNT]; /* by kind */
    struct meta_array labelled;
};

extern INTERNAL struct layouts layouts;

static inline bool kind_is_movable(unsigned kind) {
    return LOAD_RELAXED(layouts.movable_kinds) >> kind & 1;
}

/* For a layout whose words are all pointers. */
static inline unsigned layout_uniform_tags(const struct cgc_layout *layout) {
    return (layout->head.words ? &layout->head : &layout->element)->immediate_tags;
}

typedef void slots_visitor(void *context, uintptr_t start, uintptr_t end, unsigned immediate_tags);

/* `within` is NULL, or the only range of interest: what lies far outside it is passed over. */
static ALWAYS_INLINE void part_visit_slots(const struct layout_part *part, uintptr_t start,
                                           const struct range *within, slots_visitor *visit,
                                           void *context) {
    size_t word = 0, words = part->words;
    if (within) {
        word = align_down((max_size(within->start, start) - start) / sizeof(void *), 64);
        words = min_size(words, (max_size(within->end, start) - start) / sizeof(void *));
    }
    for (; word < words; word += 64) {
        for (uint64_t bits = part->slots[word / 64]; bits;) {
            struct range run = take_bit_run(&bits);
            visit(context, start + (word + run.start) * sizeof(void *),
                  start + (word + run.end) * sizeof(void *), part->immediate_tags);
        }
    }
}

/* NULL if the block has no label yet. A cached slot's may be anything. */
static inline const struct cgc_layout *layout_by_label(uintptr_t block, size_t size) {
    size_t index = *(const any_word *)(block + size) - 1;
    if (index >= layouts.labelled.count)
        return NULL;
    const struct cgc_layout *layout = ((const struct cgc_layout **)layouts.labelled.items)[index];
    return layout->head.size <= size ? layout : NULL;
}

/* Visits the runs of pointer slots of a block. An array's length is not kept: its elements go on to
   the end of the block, and the spare ones are zero. */
static ALWAYS_INLINE void layout_visit_slots(const struct page *page, uintptr_t block, size_t size,
                                             const struct range *within, slots_visitor *visit,
                                             void *context) {
    const struct cgc_layout *layout = layouts.of_spans[page->kind][page->size_class];
    if (UNLIKELY(!layout) && !(layout = layout_by_label(block, size -= sizeof layout->label)))
        return;
    const struct layout_part *element = &layout->element;
    uintptr_t at = block + layout->head.size, end = block + size;
    uintptr_t from = within ? within->start : block, to = within ? min_size(within->end, end) : end;
    if (layout->sort == LAYOUT_ALL_POINTERS)
        return visit(context, from, to, layout_uniform_tags(layout));
    part_visit_slots(&layout->head, block, within, visit, context);
    if (LIKELY(!element->words))
        return;
    if (from > at)
        at = from - (from - at) % element->size;
    if (element->size == sizeof(void *))
        return visit(context, at, to, element->immediate_tags);
    for (; at < to && at + element->size <= end; at += element->size)
        part_visit_slots(element, at, within, visit, context);
}

/* The same for the blocks in a part of one span. A run that it gives may be empty. */
static ALWAYS_INLINE void layout_visit_part(struct range part, slots_visitor *visit,
                                            void *context) {
    const struct page *page = page_of(part.start);
    size_t size = heap.spans[page->first_page].slot_size;
    uintptr_t block = page_start(page->first_page) + page_slot(page, part.start) * size;
    if (!page->size_class)
        return layout_visit_slots(page, block, size, &part, visit, context);
    for (; block < part.end; block += size)
        layout_visit_slots(page, block, size, NULL, visit, context);
}

#endif
