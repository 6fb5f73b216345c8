/* A stack in a region of its own, so that it grows without being copied. */
#include "mark/backlog.h"

#include <string.h>

#include "mark/marker.h"
#include "os/zone.h"
#include "world/roots.h"

enum { TAKEN_PIECES = STACK_PIECES / 4 };
/* Memory goes back in steps of this many pieces, so that no step takes long. */
enum { RETURNED_PIECES = 32768 };

static struct {
    struct lock lock;
    size_t count;
    size_t stale;   /* the pieces below this */
    size_t touched; /* a multiple of RETURNED_PIECES */
} backlog;

static struct words *pieces(void) {
    return region_start(REGION_BACKLOG);
}

/* Dropped work is found again from the marked blocks. A finalizable block is scanned unmarked, so
   it is marked here, which only delays its finalizer. */
static void drop(struct marker *marker, size_t count) {
    const struct words *work = marker->work.items;
    struct block block;
    marker->overflowed = true;
    for (size_t i = 0; i < count; i++)
        if (heap_find_block(work[i].start, &block))
            mark_without_scanning(&block);
}

void backlog_put(struct marker *marker, size_t count) {
    struct words *work = marker->work.items;
    lock_acquire(&backlog.lock);
    size_t touched = max_size(backlog.touched, align_up(backlog.count + count, RETURNED_PIECES));
    if (region_grow(REGION_BACKLOG, touched * sizeof *work)) {
        memcpy(pieces() + backlog.count, work, count * sizeof *work);
        backlog.touched = touched;
        STORE_RELAXED(backlog.count, backlog.count + count);
    } else {
        drop(marker, count);
    }
    lock_release(&backlog.lock);
    marker->work.count -= count;
    memmove(work, work + count, marker->work.count * sizeof *work);
}

static void return_memory(size_t kept) {
    if (backlog.touched > kept) {
        memory_discard(pieces() + kept, align_up((backlog.touched - kept) * sizeof(struct words),
                                                 system_page_size()));
        backlog.touched = kept;
    }
}

/* Reading a freed block does no harm. Reading a protected one faults, and a kind's own scanner must
   be given only the start of an allocated block. */
static void push_stale(struct marker *marker, struct words piece) {
    struct block block;
    if (piece.size != SCAN_SPECIAL && roots_is_guarded(piece.start, piece.start + piece.size))
        mark_range_carefully(marker, piece.start, piece.start + piece.size);
    else if (piece.size != SCAN_SPECIAL)
        marker_push(marker, piece.start, piece.size);
    else if (heap_find_block(piece.start, &block) && kinds[block.span->kind].has_pointers &&
             (block.start == piece.start || !kinds[block.span->kind].scan ||
              (!block.span->size_class && kinds[block.span->kind].scan_part)))
        marker_push(marker, piece.start, SCAN_SPECIAL);
}

bool backlog_take(struct marker *marker) {
    enum { STALE_BATCH = 256 };
    struct words stale[STALE_BATCH];
    while (!marker->work.count && !backlog_is_empty()) {
        lock_acquire(&backlog.lock);
        bool fresh = backlog.count > backlog.stale;
        size_t count = fresh ? min_size(backlog.count - backlog.stale, TAKEN_PIECES)
                             : min_size(backlog.count, STALE_BATCH);
        STORE_RELAXED(backlog.count, backlog.count - count);
        memcpy(fresh ? marker->work.items : stale, pieces() + backlog.count, count * sizeof *stale);
        backlog.stale = min_size(backlog.stale, backlog.count);
        return_memory(align_up(backlog.count, RETURNED_PIECES) + RETURNED_PIECES);
        lock_release(&backlog.lock);
        marker->work.count = fresh ? count : 0;
        for (size_t i = 0; !fresh && i < count; i++)
            push_stale(marker, stale[i]);
    }
    return marker->work.count;
}

bool backlog_is_empty(void) {
    return !LOAD_RELAXED(backlog.count);
}

void backlog_note_stale(void) {
    backlog.stale = backlog.count;
}

void backlog_clear(void) {
    backlog.count = backlog.stale = 0;
    return_memory(0);
}
