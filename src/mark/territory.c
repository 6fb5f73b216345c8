/* Divides the spans, and carries words between markers. */
#include "mark/territory.h"

#include <string.h>

#include "mark/backlog.h"
#include "mark/claim.h"

enum { PARCEL_WORDS = 256, INBOX_WORDS = 4096 };

_Static_assert(PARCEL_WORDS <= +MOST_TARGETS, "a parcel can be claimed at once");

static struct territory {
    _Alignas(128) struct lock marks_lock;
    /* The inbox is a ring. Each side keeps to its own cache lines. */
    _Alignas(128) struct lock post_lock;
    bool is_open;
    size_t seen_taken;
    _Alignas(128) size_t posted;
    _Alignas(128) size_t taken;
    _Alignas(128) uintptr_t *inbox;
    /* What its marker has for each territory. A parcel goes as soon as it is full. */
    _Alignas(128) uintptr_t (*parcels)[PARCEL_WORDS];
    uint16_t packed[MOST_MARKERS];
} territories[MOST_MARKERS];

static size_t territory_count;

void territories_divide(size_t count) {
    STORE_RELAXED(territory_count, count);
}

struct lock *territory_lock_of(size_t first_page) {
    size_t count = LOAD_RELAXED(territory_count);
    return count ? &territories[share_of(first_page, count)].marks_lock : NULL;
}

bool territory_set_mark(const struct block *block, bool is_marked) {
    struct lock *lock = territory_lock_of(span_page(block->span));
    if (lock)
        lock_acquire(lock);
    bool changes = block_is_unreached(block) == is_marked;
    span_unreached(block->span)[block->slot / 64] ^= (uint64_t)changes << block->slot % 64;
    if (lock)
        lock_release(lock);
    return changes;
}

bool territory_assign(struct marker *marker, size_t home, size_t most) {
    struct territory *territory = &territories[marker->home = home];
    if (!territory->inbox)
        territory->inbox = meta_alloc(INBOX_WORDS * sizeof *territory->inbox);
    if (!territory->parcels)
        territory->parcels = meta_alloc(most * sizeof *territory->parcels);
    return territory->inbox && territory->parcels;
}

/* The first `count` of marker->targets all point into the territory. */
static void claim_in(struct marker *marker, struct territory *territory, size_t count) {
    if (!count)
        return;
    backlog_make_room(marker, count);
    lock_acquire(&territory->marks_lock);
    claim_unshared(marker, count, marker->search.only_displacements);
    lock_release(&territory->marks_lock);
}

static bool post(struct territory *to, const uintptr_t *words, size_t count) {
    lock_acquire(&to->post_lock);
    size_t end = to->posted + count, at = to->posted % INBOX_WORDS;
    if (end > to->seen_taken + INBOX_WORDS)
        to->seen_taken = LOAD_ACQUIRE(to->taken);
    bool fits = to->is_open && end <= to->seen_taken + INBOX_WORDS;
    if (fits) {
        size_t part = min_size(count, INBOX_WORDS - at);
        memcpy(to->inbox + at, words, part * sizeof *words);
        memcpy(to->inbox, words + part, (count - part) * sizeof *words);
        STORE_RELEASE(to->posted, end);
    }
    lock_release(&to->post_lock);
    for (size_t ahead = 8; fits && ahead < PARCEL_WORDS * 3 / 2; ahead += 8)
        prefetch_for_writing(to->inbox + (end + ahead) % INBOX_WORDS);
    return fits;
}

static size_t receive(struct territory *home, uintptr_t *words, size_t most) {
    size_t count = min_size(LOAD_ACQUIRE(home->posted) - home->taken, most);
    size_t at = home->taken % INBOX_WORDS, part = min_size(count, INBOX_WORDS - at);
    if (!count)
        return 0;
    memcpy(words, home->inbox + at, part * sizeof *words);
    memcpy(words + part, home->inbox, (count - part) * sizeof *words);
    STORE_RELEASE(home->taken, home->taken + count);
    return count;
}

/* Empties a parcel. It overwrites marker->targets. */
static void send(struct marker *marker, size_t owner) {
    struct territory *home = &territories[marker->home], *to = &territories[owner];
    size_t count = home->packed[owner];
    home->packed[owner] = 0;
    if (to != home && LOAD_RELAXED(to->is_open) && post(to, home->parcels[owner], count))
        return;
    memcpy(marker->targets.words, home->parcels[owner], count * sizeof(uintptr_t));
    claim_in(marker, to, count);
}

static void pack(struct marker *marker, size_t owner, const uintptr_t *words, size_t count) {
    struct territory *home = &territories[marker->home];
    for (size_t part; count; words += part, count -= part) {
        part = min_size(count, PARCEL_WORDS - home->packed[owner]);
        memcpy(home->parcels[owner] + home->packed[owner], words, part * sizeof *words);
        if ((home->packed[owner] += part) == PARCEL_WORDS)
            send(marker, owner);
    }
}

/* Moves the words of other territories to `foreign`, and returns how many are left. */
static size_t keep_own(struct marker *marker, size_t count, uintptr_t *foreign) {
    const struct page *pages = heap.pages_by_address;
    size_t home = marker->home, owners = territory_count, kept = 0;
    if (marker->lookup && marker->lookup->keep_share)
        return marker->lookup->keep_share(&(struct block_table){heap.start, heap.pages, NULL},
                                          &marker->targets, count, (struct share){home, owners},
                                          foreign);
    uintptr_t *words = marker->targets.words;
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++) {
        uintptr_t word = words[kept] = foreign[i - kept] = words[i];
        kept += share_of(pages[word >> HEAP_PAGE_SHIFT].first_page, owners) == home;
    }
    return kept;
}

void territory_route_word(struct marker *marker, uintptr_t word) {
    struct territory *home = &territories[marker->home];
    size_t owner = share_of(page_of(word)->first_page, territory_count);
    home->parcels[owner][home->packed[owner]++] = word;
    if (home->packed[owner] == PARCEL_WORDS)
        send(marker, owner);
}

void territory_route(struct marker *marker, size_t count) {
    struct territory *home = &territories[marker->home];
    uintptr_t *foreign = marker->scratch;
    size_t kept = keep_own(marker, count, foreign);
    claim_in(marker, home, kept + receive(home, marker->targets.words + kept, MOST_TARGETS - kept));
    if (territory_count == 2 && marker->home < 2)
        return pack(marker, !marker->home, foreign, count - kept);
    for (size_t i = 0; i < count - kept; i++)
        territory_route_word(marker, foreign[i]);
}

static void set_open(struct marker *marker, bool is_open) {
    struct territory *territory = &territories[marker->home];
    lock_acquire(&territory->post_lock);
    STORE_RELAXED(territory->is_open, is_open);
    lock_release(&territory->post_lock);
}

void territory_open(struct marker *marker) {
    if (!marker->shares_marks)
        set_open(marker, true);
    marker->shares_marks = true;
}

void territory_exchange(struct marker *marker) {
    struct territory *home = &territories[marker->home];
    for (size_t owner = 0; owner < territory_count; owner++)
        if (home->packed[owner])
            send(marker, owner);
    for (size_t count; (count = receive(home, marker->targets.words, MOST_TARGETS));)
        claim_in(marker, home, count);
}

void territory_close(struct marker *marker) {
    if (!marker->shares_marks)
        return;
    set_open(marker, false);
    territory_exchange(marker);
    marker->shares_marks = false;
}
