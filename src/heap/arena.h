/* Arenas hand out and take back the slots of small spans, a word of the bitmap at a time. Threads
   are spread over them so that they seldom share a lock or a cache line. */
#ifndef CGC_HEAP_ARENA_H
#define CGC_HEAP_ARENA_H

#include "base/lock.h"
#include "heap/heap.h"

struct arena {
    struct lock lock;
    unsigned number;
    unsigned threads;
    ptrdiff_t unreported[POOL_COUNT];
    /* The first page of the first span that has free slots, or 0. */
    uint32_t with_room[KIND_LIMIT][CLASS_COUNT];
};

/* Up to 64 slots of one span: number i is at base + i * size. */
struct slot_group {
    _Alignas(32) uint64_t mask;
    uintptr_t base;
    size_t size;
};

/* The arena that the fewest threads use; NULL when memory is out. */
struct arena *arena_join(void);
void arena_leave(struct arena *arena);
struct arena *arena_numbered(unsigned number);
/* How many threads allocate. The heap is locked. */
size_t allocating_threads(void);

/* An arena that seems to have free slots of the class; `preferred` if it has, or if none has. */
struct arena *arena_with_room(struct arena *preferred, unsigned kind, size_t size_class);

/* These need the arena's lock. */
/* Allocates between 1 and `most` slots. False when memory is out. */
bool arena_take(struct arena *arena, unsigned kind, size_t size_class, size_t most,
                struct slot_group *taken);
/* The same for the free slots of one span. It stores their masks, in bits that are all clear, and
   returns the span; NULL when memory is out. */
struct span *arena_take_bits(struct arena *arena, unsigned kind, size_t size_class, size_t most,
                             uint64_t *bits);
/* Where the slots will probably start that are taken after those of a span. */
uintptr_t arena_guess_next(const struct arena *arena, const struct span *taken);
/* Frees the slots of `mask` in one word of the span's bitmap. Aborts if one is free already. */
void arena_give(struct arena *arena, struct span *span, size_t word, uint64_t mask);

/* Frees those of `count` blocks of one kind and class that are this arena's. The others move to the
   front; it returns how many they are. */
size_t arena_give_blocks(struct arena *arena, void **blocks, size_t count);

/* Accounts for `freed` bits cleared in a small span by a sweep, with the world stopped. Unless it
   `offers` them, none of the span's slots is handed out until one is freed or it is swept again. */
void arena_note_swept(struct span *span, size_t freed, bool offers);

/* For moving objects, with the world stopped: a new span with every slot free, or NULL when memory
   is out; and the allocation of one free slot. */
struct span *arena_add_span(struct arena *arena, unsigned kind, size_t size_class);
void arena_claim_slot(struct span *span, size_t slot);
/* The first of up to `most` new spans that lie end to end. */
struct span *arena_add_spans(struct arena *arena, unsigned kind, size_t size_class, size_t most);

/* The bytes allocated in a pool, cached slots included. It takes no lock. */
size_t pool_bytes(enum pool pool);

/* Takes every lock of this layer, so that no thread is part-way through a change. */
void heap_lock_all(void);
void heap_unlock_all(void);

#endif
