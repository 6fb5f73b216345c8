/* cgc: a conservative garbage collector and drop-in malloc.

   Call GC_malloc and never free. No set-up is needed and every function may be called from any
   thread. A block stays alive while a pointer into it, or just past its end, is in a register, a
   stack, a global or thread-local variable, a private mapping, a malloc block or a live block. */
#ifndef CGC_H
#define CGC_H

#include <pthread.h>
#include <signal.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

#define CGC_ALLOCATES __attribute__((__malloc__, __alloc_size__(1)))

/* Allocation. Blocks are 16-byte aligned. On failure the result is NULL and errno is ENOMEM. */

/* A zeroed block that is reclaimed once nothing points to it. */
void *GC_malloc(size_t size) CGC_ALLOCATES;
/* The same for data that holds no pointers: it is neither zeroed nor scanned. */
void *GC_malloc_atomic(size_t size) CGC_ALLOCATES;
/* A zeroed block that lives, and keeps what it points to alive, until GC_free. */
void *GC_malloc_uncollectable(size_t size) CGC_ALLOCATES;
/* Resizes a block and keeps its kind. NULL allocates; a size of 0 frees and returns NULL. */
void *GC_realloc(void *block, size_t size) __attribute__((__alloc_size__(2)));
/* Frees a block now, without waiting for a collection. NULL is ignored. */
void GC_free(void *block);
/* A collected, pointer-free copy of a string; NULL for NULL. */
char *GC_strdup(const char *text);
/* The start of the block that holds `address`, or NULL if no allocated block does. */
void *GC_base(void *address);
/* The size of the block that starts at `block`: at least what was asked for. */
size_t GC_size(const void *block);

/* Collection. */

/* Optional: the first allocation does the same. */
void GC_init(void);
#ifndef GC_INIT
#define GC_INIT() GC_init()
#endif
/* Collects GC_malloc blocks now, unless collection is disabled. */
void GC_gcollect(void);
/* Runs one cycle over malloc blocks now, as heap growth would in collect mode. The first cycle
   only sets start-up data aside, and a lost block is reclaimed by the second that sees it. In
   protect mode, releases the freed blocks that nothing points to. */
void cgc_collect_malloc(void);
/* Gives idle time to the collector: goes on with a cycle, or starts one that will soon be due, and
   stops at `deadline`, a time on CLOCK_MONOTONIC. Returns 1 if work is left, else 0. */
struct timespec;
int cgc_collect_until(const struct timespec *deadline);
/* Collection is off while GC_disable has been called more often than GC_enable. */
void GC_disable(void);
void GC_enable(void);
/* Treats the words in [start, end) as roots, for memory that is not scanned anyway. */
void GC_add_roots(void *start, void *end);
/* Forgets the added roots that lie wholly inside [start, end). */
void GC_remove_roots(void *start, void *end);
/* How often to collect: a larger divisor means more cycles and a smaller heap. The default is 3. */
void GC_set_free_space_divisor(unsigned long divisor);
unsigned long GC_get_free_space_divisor(void);
/* Allocation fails, after a collection, rather than take the heap past `bytes`. 0 lifts it. */
void GC_set_max_heap_size(unsigned long bytes);

/* Movable objects. They are collected like GC_malloc blocks, but only the slots that their layout
   declares are searched for pointers. One that only such slots point to may be moved, and the slots
   are then updated. A pointer anywhere else that the collector looks keeps the object in place.

   A declared slot may hold NULL, an address anywhere in a block of any sort, or one outside the
   heap. Given a bad argument, these calls print why, set errno to EINVAL and return NULL. */

/* Layouts last as long as the process. */
typedef struct cgc_layout cgc_layout;

/* Objects of `size` bytes with pointer slots at `count` offsets, in any order. */
const cgc_layout *cgc_layout_new(size_t size, const size_t *pointer_offsets, size_t count);
/* The same layout with slots that may also hold immediates, which are never changed. Bit t of
   `immediate_tags` says that a word whose low four bits equal t is one. */
const cgc_layout *cgc_layout_tagged(const cgc_layout *layout, unsigned immediate_tags);
#define CGC_ODD_IMMEDIATES 0xaaaaU
/* A header, or NULL for none, followed directly by any number of elements. */
const cgc_layout *cgc_layout_array(const cgc_layout *header, const cgc_layout *element);

/* A zeroed object. Unlike other blocks, it is not kept alive by the address just past its end. */
void *cgc_new(const cgc_layout *layout) __attribute__((__malloc__));
/* A zeroed array, by a layout from cgc_layout_array. */
void *cgc_new_array(const cgc_layout *layout, size_t count) __attribute__((__malloc__));
/* A zeroed array of bytes that holds no pointers. */
void *cgc_new_bytes(size_t size) CGC_ALLOCATES;

/* Keeps the collected block that holds `address` alive and in place, until it has been unpinned as
   often. Other addresses are ignored. Returns 0, or -1 if memory is out. */
int cgc_pin(const void *address);
void cgc_unpin(const void *address);
/* A well-mixed number for the block that holds `address`, the same wherever the block moves. */
size_t cgc_identity_hash(const void *address);
/* Collects, packs the surviving movable objects, and returns free memory to the system. */
void cgc_compact(void);

/* Leaks. Reports go to standard error, or to CGC_LOG. */

/* Reports lost and live malloc blocks now, as `cgc report` would. Returns 1 if any that is not
   suppressed is lost, else 0; or -1 outside leaks mode, or if no report could be made. */
int cgc_report_leaks(void);
/* Prints the shortest path from a root to the malloc or GC_malloc block that holds `address`, in
   any mode. The caller's own stack counts only if nothing else leads there. Returns 1 if the block
   is alive, else 0; or -1 if there is no such block, or no report could be made. */
int cgc_why_alive(const void *address);

/* Statistics. */

struct cgc_stats {
    size_t collections;       /* completed cycles of either sort */
    size_t heap_bytes;        /* in use, or free and not yet returned to the system */
    size_t used_bytes;        /* in allocated blocks of every kind */
    size_t live_bytes;        /* collected blocks that survived the last cycle */
    size_t allocated_bytes;   /* since the start; exact for malloc only with CGC_STATS=1 */
    size_t freed_bytes;       /* likewise */
    size_t reclaimed_bytes;   /* by the collector, since the start */
    size_t pause_total_ns;    /* time with the program stopped */
    size_t pause_longest_ns;  /* the longest single stop */
    size_t minor_collections; /* those of `collections` that judged only new blocks */
    size_t moved_bytes;       /* of movable objects, since the start */
    size_t pauses;            /* stops of the program; a cycle in slices makes several */
    size_t pause_median_ns;   /* percentiles of their lengths, at most 7% too high */
    size_t pause_p90_ns;
    size_t pause_p99_ns;
};

/* Fills the first `size` bytes of `stats`; pass sizeof *stats. Fields are only ever appended. */
void cgc_get_stats(struct cgc_stats *stats, size_t size);
/* Completed cycles. */
unsigned long GC_get_gc_no(void);
/* The heap's size, and how much of it is free. Memory returned to the system is in neither. */
size_t GC_get_heap_size(void);
size_t GC_get_free_bytes(void);
/* Bytes allocated through GC_* since the last cycle, and since the start. */
size_t GC_get_bytes_since_gc(void);
size_t GC_get_total_bytes(void);
/* Prints the heap by kind and size class to standard error, or to CGC_LOG. */
void GC_dump(void);

/* Boehm's gc.h substitutes these for the plain calls. Here they are the plain calls. */

int GC_pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*run)(void *),
                      void *argument);
int GC_pthread_join(pthread_t thread, void **result);
int GC_pthread_detach(pthread_t thread);
int GC_pthread_cancel(pthread_t thread);
void GC_pthread_exit(void *result) __attribute__((__noreturn__));
#ifdef SIG_BLOCK /* strict ISO C has no sigset_t */
int GC_pthread_sigmask(int how, const sigset_t *mask, sigset_t *previous);
#endif
void *GC_dlopen(const char *path, int flags);

#include "cgc/cgc_inline.h"

#ifdef __cplusplus
}
#endif

#endif
