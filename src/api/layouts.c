/* Checks and makes layouts, finds each a kind to be allocated in, and scans objects by them. */
#include "api/layouts.h"

#include <string.h>

#include "api/boehm/kinds.h"
#include "cgc.h"
#include "heap/large.h"

/* The rest of the table of kinds is left for Boehm's clients. */
enum { MOST_UNLABELLED_KINDS = 12, EVERY_TAG = 0xffff };
#define WORD sizeof(void *)

struct layouts layouts;

static bool is_all_pointers(const struct layout_part *part) {
    return part->size == part->words * WORD &&
           bitmap_find(part->slots, 0, part->words, false) == part->words;
}

static enum layout_sort sort_of(struct layout_part head, struct layout_part element) {
    if (!head.words && !element.words)
        return LAYOUT_NO_POINTERS;
    bool alike = !head.words || !element.words || head.immediate_tags == element.immediate_tags;
    return alike && is_all_pointers(&head) && is_all_pointers(&element) ? LAYOUT_ALL_POINTERS
                                                                        : LAYOUT_MIXED;
}

static void *new_record(size_t size) {
    boehm_start();
    void *record = meta_alloc(size);
    if (!record)
        errno = ENOMEM;
    return record;
}

static const cgc_layout *create(struct layout_part head, struct layout_part element) {
    struct cgc_layout *layout = new_record(sizeof *layout);
    if (layout)
        *layout = (cgc_layout){.sort = sort_of(head, element), .head = head, .element = element};
    return layout;
}

EXPORT const cgc_layout *cgc_layout_new(size_t size, const size_t *offsets, size_t count) {
    if (size == 0 || size > LARGEST_SIZE)
        return REFUSE("cgc_layout_new: the size is %zu, and must be from 1 to %zu", size,
                      LARGEST_SIZE);
    if (count && !offsets)
        return REFUSE("cgc_layout_new: the count is %zu, but the offsets are NULL", count);
    size_t words = 0;
    for (const size_t *offset = offsets; offset != offsets + count; offset++) {
        if (*offset % WORD)
            return REFUSE("cgc_layout_new: offset %zu is not a multiple of %zu", *offset, WORD);
        if (*offset / WORD >= size / WORD)
            return REFUSE("cgc_layout_new: a pointer at offset %zu does not fit in %zu bytes",
                          *offset, size);
        words = max_size(words, *offset / WORD + 1);
    }
    size_t bitmap_size = align_up(words, 64) / 8;
    uint64_t *slots = new_record(bitmap_size);
    if (!slots)
        return NULL;
    size_t done = 0;
    for (; done < count && !bitmap_test(slots, offsets[done] / WORD); done++)
        bitmap_set(slots, offsets[done] / WORD);
    const cgc_layout *layout =
        done < count ? REFUSE("cgc_layout_new: offset %zu is given twice", offsets[done])
                     : create((struct layout_part){size, words, slots, 0}, (struct layout_part){0});
    if (!layout)
        meta_free(slots, bitmap_size);
    return layout;
}

EXPORT const cgc_layout *cgc_layout_tagged(const cgc_layout *layout, unsigned immediate_tags) {
    if (!layout)
        return REFUSE("cgc_layout_tagged: the layout is NULL");
    if (immediate_tags >= EVERY_TAG)
        return REFUSE("cgc_layout_tagged: the set of tags is %#x, and must be below %#x: it has a "
                      "bit for each of 16 tags, and pointers need one",
                      immediate_tags, EVERY_TAG);
    struct layout_part head = layout->head, element = layout->element;
    head.immediate_tags = element.immediate_tags = (uint16_t)immediate_tags;
    return create(head, element);
}

EXPORT const cgc_layout *cgc_layout_array(const cgc_layout *header, const cgc_layout *element) {
    if (!element)
        return REFUSE("cgc_layout_array: the element's layout is NULL");
    if (element->element.size || (header && header->element.size))
        return REFUSE("cgc_layout_array: neither the header nor the element can be an array");
    struct layout_part head = header ? header->head : (struct layout_part){0};
    if (element->head.words && (head.size % WORD || element->head.size % WORD))
        return REFUSE("cgc_layout_array: a header of %zu bytes and elements of %zu would leave "
                      "pointers unaligned",
                      head.size, element->head.size);
    return create(head, element->head);
}

static ALWAYS_INLINE void queue_slots(void *marker, uintptr_t start, uintptr_t end, unsigned tags) {
    (void)tags;
    mark_range(marker, start, end);
}

static void scan_object(struct marker *marker, unsigned kind, uintptr_t block, size_t size) {
    (void)kind;
    if (!scanned_whole(marker, block, size))
        layout_visit_slots(page_of(block), block, size, NULL, queue_slots, marker);
}

static void scan_objects(struct marker *marker, struct range part) {
    const struct page *page = page_of(part.start);
    if (scanned_whole(marker, part.start, part.end - part.start))
        return;
    if (page->scan_size == SCAN_SPECIAL)
        layout_visit_part(part, queue_slots, marker);
    else
        mark_windows(marker, part);
}

/* The rest runs under cycle_lock. */

static struct kind kind_for(enum layout_sort sort) {
    static const char *const names[] = {"movable, no pointers", "movable, all pointers", "movable"};
    return (struct kind){
        .name = names[sort],
        .pool = POOL_COLLECTED,
        .has_pointers = sort != LAYOUT_NO_POINTERS,
        .zeroed = true,
        .scan = sort == LAYOUT_MIXED ? scan_object : NULL,
        .scan_part = sort == LAYOUT_MIXED ? scan_objects : NULL,
    };
}

static unsigned add_movable_kind(enum layout_sort sort) {
    struct kind kind = kind_for(sort);
    if (kind.scan)
        kind.windows = meta_alloc(CLASS_COUNT * sizeof *kind.windows);
    int number = kind_add(&kind);
    if (number < 0) {
        meta_free(kind.windows, CLASS_COUNT * sizeof *kind.windows);
        return 0;
    }
    STORE_RELAXED(layouts.movable_kinds, layouts.movable_kinds | (uint64_t)1 << number);
    return (unsigned)number;
}

static bool have_same_slots(const struct layout_part *a, const struct layout_part *b) {
    return a->words == b->words &&
           (!a->words || (a->immediate_tags == b->immediate_tags &&
                          memcmp(a->slots, b->slots, align_up(a->words, 64) / 8) == 0));
}

/* Whether, in blocks of one size, two layouts of one sort declare the same. */
static bool may_share_spans(const cgc_layout *a, const cgc_layout *b) {
    if (a->sort == LAYOUT_ALL_POINTERS)
        return layout_uniform_tags(a) == layout_uniform_tags(b);
    return have_same_slots(&a->head, &b->head) && have_same_slots(&a->element, &b->element) &&
           (!a->element.words ||
            (a->head.size == b->head.size && a->element.size == b->element.size));
}

/* The labelled kind comes first, so that there is always one to fall back on. */
static bool set_up(void) {
    if (!layouts.of_spans)
        layouts.of_spans = meta_alloc(KIND_LIMIT * sizeof *layouts.of_spans);
    if (!layouts.labelled_kind && !(layouts.labelled_kind = add_movable_kind(LAYOUT_MIXED)))
        log_message("movable objects need a kind of block, and GC_new_kind has taken them all");
    return layouts.of_spans && layouts.labelled_kind;
}

static unsigned find_unlabelled_kind(const cgc_layout *layout, size_t size_class) {
    uint64_t unlabelled = layouts.movable_kinds & ~((uint64_t)1 << layouts.labelled_kind);
    for (uint64_t rest = unlabelled; rest; rest &= rest - 1) {
        const cgc_layout *tenant = layouts.of_spans[lowest_bit(rest)][size_class];
        if (kinds[lowest_bit(rest)].name == kind_for(layout->sort).name &&
            (!tenant || may_share_spans(tenant, layout)))
            return lowest_bit(rest);
    }
    /* One is held back for each of the sorts that are fastest to mark. */
    size_t most = MOST_UNLABELLED_KINDS - (layout->sort == LAYOUT_MIXED ? 2 : 0);
    return count_bits(unlabelled) < most ? add_movable_kind(layout->sort) : 0;
}

struct window {
    struct range bounds;
    bool has_gaps;
};

static void widen(void *context, uintptr_t start, uintptr_t end, unsigned tags) {
    struct window *window = context;
    (void)tags;
    window->has_gaps |= window->bounds.end && window->bounds.end != start;
    window->bounds = (struct range){window->bounds.end ? window->bounds.start : start, end};
}

/* Slots that lie side by side near the start need no scanner of their own. */
static uint16_t window_for(unsigned kind, size_t size_class) {
    struct page page = {.kind = (uint8_t)kind, .size_class = (uint8_t)size_class};
    struct window window = {0};
    layout_visit_slots(&page, 0, size_classes.of[size_class].size, NULL, widen, &window);
    size_t size = window.bounds.end - window.bounds.start, skip = window.bounds.start / SKIP_FACTOR;
    return window.has_gaps || skip > SCAN_SKIP || !size ? 0 : (uint16_t)(size + skip);
}

static unsigned choose_kind(cgc_layout *layout, size_t size_class) {
    unsigned kind = find_unlabelled_kind(layout, size_class);
    if (kind) {
        layouts.of_spans[kind][size_class] = layout;
        if (kinds[kind].windows && size_class)
            kinds[kind].windows[size_class] = window_for(kind, size_class);
        return kind;
    }
    cgc_layout **entry = layout->label ? NULL : meta_array_append(&layouts.labelled, WORD);
    if (entry) {
        *entry = layout;
        layout->label = layouts.labelled.count;
    }
    return layout->label ? layouts.labelled_kind : 0;
}

unsigned layout_kind(const cgc_layout *layout, size_t size_class) {
    cgc_layout *own = (cgc_layout *)layout;
    if (UNLIKELY(!LOAD_ACQUIRE(own->kinds[size_class]))) {
        lock_acquire(&cycle_lock);
        if (!own->kinds[size_class] && set_up())
            STORE_RELEASE(own->kinds[size_class], choose_kind(own, size_class));
        lock_release(&cycle_lock);
    }
    return LOAD_ACQUIRE(own->kinds[size_class]);
}
