/* Hands out runs of heap pages, lowest address first, grows the heap, and returns free pages to
   the system. Calls need page_lock, or the world stopped. */
#ifndef CGC_HEAP_PAGE_RUNS_H
#define CGC_HEAP_PAGE_RUNS_H

#include "base/lock.h"

extern INTERNAL struct lock page_lock;

/* The first of `count` pages whose address is a multiple of `alignment`; 0 when memory is out.
   `stale` gets the part of them, as addresses, that may not be zero. `dense` promises that the
   pages will all be written, so that huge pages waste nothing. */
size_t page_runs_take(size_t count, size_t alignment, bool dense, struct range *stale);
/* The same for `length` dense pages, and for as many again as follow them, `most` times at most. */
size_t page_runs_take_several(size_t length, size_t most, size_t *count, struct range *stale);
/* Takes the pages [first, first + count) if they are free. */
bool page_runs_take_at(size_t first, size_t count, struct range *stale);
void page_runs_give(size_t first, size_t count);
/* Returns free pages to the system now. */
void page_runs_discard(size_t first, size_t count);

/* The first page in use from `page` on, or 0. */
size_t page_runs_next_used(size_t page);

/* Returns free pages to the system if more are held than will plausibly be wanted again. With
   short pauses, only a few MiB at a time. True if any went. */
bool page_runs_trim(void);
/* Returns all but `bytes` of them. True if any went. */
bool page_runs_trim_to(size_t bytes);
/* The collector will have filled this much again by its next cycle. Memory that is held because it
   was wanted back dwindles with each call, but slowly with `routine` ones, which may be many. */
void page_runs_expect(size_t bytes, bool routine);

/* These need no lock. A limit of 0 is none. */
void page_runs_set_limit(size_t bytes);
size_t page_runs_used_bytes(void);
size_t page_runs_held_bytes(void);

#endif
