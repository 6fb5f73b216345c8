/* The interface of Boehm's collector, served by cgc. The everyday calls (GC_malloc, GC_free,
   GC_gcollect and so on) are in cgc.h; the rest of the general interface is here.

   "The lock" is the one that GC_call_with_alloc_lock takes. No cycle runs while it is held. A
   callback that runs under it must not allocate. */
#ifndef GC_H
#define GC_H

#include "../../cgc.h"
#include "gc_config_macros.h"
#include "gc_version.h"

#ifdef GC_THREADS
#include "gc_pthread_redirects.h"
#endif

CGC_BEGIN_C

typedef unsigned long GC_word;
typedef long GC_signed_word;
typedef void *GC_PTR;
typedef void *(*GC_fn_type)(void *data);

#define GC_SUCCESS 0
#define GC_DUPLICATE 1
#define GC_NO_MEMORY 2
#define GC_NO_THREADS 2
#define GC_UNIMPLEMENTED 3
#define GC_NOT_FOUND 4

/* Start-up. */

/* Major, minor and micro version of the interface, a byte each. */
unsigned GC_get_version(void);
int GC_is_init_called(void);
/* Ends the use of the collector: no cycle runs afterwards. */
void GC_deinit(void);
/* Whether blocks may hold machine code. Set it before the first allocation. */
void GC_set_pages_executable(int executable);
int GC_get_pages_executable(void);

/* Allocation. */

/* Neither scanned nor collected. */
void *GC_malloc_atomic_uncollectable(size_t size) CGC_ALLOCATES;
/* The caller promises to keep a pointer near the start of the block. cgc has no use for that. */
void *GC_malloc_ignore_off_page(size_t size) CGC_ALLOCATES;
void *GC_malloc_atomic_ignore_off_page(size_t size) CGC_ALLOCATES;
void *GC_malloc_stubborn(size_t size) CGC_ALLOCATES;
/* As GC_malloc, at a multiple of `alignment`, which is a power of two. */
void *GC_memalign(size_t alignment, size_t size) GC_ATTR_MALLOC GC_ATTR_ALLOC_SIZE(2);
int GC_posix_memalign(void **result, size_t alignment, size_t size);
char *GC_strndup(const char *text, size_t limit) GC_ATTR_MALLOC;
/* Several blocks as from GC_malloc, each with the next in its first word. NULL on failure. */
void *GC_malloc_many(size_t size);
#define GC_NEXT(block) (*(void **)(block))
/* Whether `address` is in a part of the heap that serves GC_* blocks. */
int GC_is_heap_ptr(const void *address);
/* The block size that serves a request of `size` bytes; (size_t)-1 beyond the small sizes. */
size_t GC_get_size_map_at(int size);

/* What a failed allocation returns. It is called with no lock held and may allocate or jump. */
typedef void *(*GC_oom_func)(size_t size);
GC_API GC_oom_func GC_oom_fn;
void GC_set_oom_fn(GC_oom_func handler);
GC_oom_func GC_get_oom_fn(void);
/* Says that memory has run out and exits with status 1. */
void GC_abort_on_oom(void) __attribute__((__noreturn__));
/* Further cycles to try before an allocation fails. */
GC_API GC_word GC_max_retries;
void GC_set_max_retries(GC_word count);
GC_word GC_get_max_retries(void);

/* What counts as a pointer. */

/* 1 (the default): any address inside a block or just past it. 0: the same on stacks and in
   registers; elsewhere only a block's start plus a registered displacement. */
GC_API int GC_all_interior_pointers;
void GC_set_all_interior_pointers(int enabled);
int GC_get_all_interior_pointers(void);
void GC_register_displacement(size_t offset);

typedef GC_word GC_hidden_pointer;
#define GC_HIDE_POINTER(pointer) (~(GC_hidden_pointer)(pointer))
#define GC_REVEAL_POINTER(hidden) ((void *)GC_HIDE_POINTER(hidden))
#if defined(I_HIDE_POINTERS) || defined(GC_I_HIDE_POINTERS)
#define HIDE_POINTER GC_HIDE_POINTER
#define REVEAL_POINTER GC_REVEAL_POINTER
#endif

/* Keeps `pointer` visible to the collector up to this point of the program. */
#define GC_reachable_here(pointer) __asm__ __volatile__("" : : "X"(pointer) : "memory")
void GC_noop1(GC_word value);

/* Roots. */

/* Non-zero: malloc blocks and the program's own mappings are not roots, as with Boehm's collector.
   That is the default in libgc.so.1, and with CGC_BOEHM_ROOTS=1. */
void cgc_use_boehm_roots(int enabled);
/* Forgets every range given to GC_add_roots. */
void GC_clear_roots(void);
/* Leaves [start, end) out when data segments and added roots are scanned. */
void GC_exclude_static_roots(void *start, void *end);
void GC_clear_exclusion_table(void);
/* With Boehm's roots, non-zero leaves data segments out. The program adds the ones it needs. */
GC_API int GC_no_dls;
void GC_set_no_dls(int enabled);
int GC_get_no_dls(void);
/* With Boehm's roots, each cycle asks this about each writable segment; 0 leaves it out. */
typedef int (*GC_has_static_roots_func)(const char *path, void *start, size_t size);
void GC_register_has_static_roots_callback(GC_has_static_roots_func filter);

/* Collection. */

/* Collects, and returns all free memory to the system. */
void GC_gcollect_and_unmap(void);
/* Makes GC_gcollect do the same. */
void GC_set_force_unmap_on_gcollect(int enabled);
int GC_get_force_unmap_on_gcollect(void);
/* Collects if a cycle is due; in incremental mode, runs one slice of a cycle that is open or will
   soon be due. Returns 0 when no work is left. */
int GC_collect_a_little(void);

/* Asked under the lock whether to give up a cycle. */
typedef int (*GC_stop_func)(void);
/* Collects and returns 1, or returns 0 if `stop` or GC_disable prevented it. */
int GC_try_to_collect(GC_stop_func stop);
/* The one that GC_gcollect and automatic cycles ask. */
void GC_set_stop_func(GC_stop_func stop);
GC_stop_func GC_get_stop_func(void);

/* The number of GC_disable calls not yet undone. */
GC_API int GC_dont_gc;
int GC_is_disabled(void);
/* Non-zero: only GC_gcollect and a full heap start a cycle. */
void GC_set_disable_automatic_collection(int disabled);
int GC_get_disable_automatic_collection(void);

/* Pacing. */

/* Lets the heap grow by `bytes` before the next cycle. Returns 0 if the limit forbids it. */
int GC_expand_hp(size_t bytes);
GC_API GC_word GC_free_space_divisor;
/* The least that is allocated between two automatic cycles. */
void GC_set_min_bytes_allocd(size_t bytes);
size_t GC_get_min_bytes_allocd(void);
/* Counts memory held or released outside the heap towards the next cycle. */
void GC_incr_bytes_allocd(size_t bytes);
void GC_incr_bytes_freed(size_t bytes);

/* Hints: each is stored and read back, and changes nothing else. */

GC_API int GC_dont_expand;
void GC_set_dont_expand(int enabled);
int GC_get_dont_expand(void);
GC_API int GC_use_entire_heap;
GC_API int GC_dont_precollect;
void GC_set_dont_precollect(int enabled);
int GC_get_dont_precollect(void);
GC_API GC_word GC_non_gc_bytes;
void GC_set_non_gc_bytes(GC_word bytes);
GC_word GC_get_non_gc_bytes(void);
void GC_set_allocd_bytes_per_finalizer(GC_word bytes);
GC_word GC_get_allocd_bytes_per_finalizer(void);

/* Incremental collection, in slices as long as the time limit, or 5 ms if none has been set.
   GC_is_incremental_mode tells whether the request was granted. The settings after the time limit
   are hints: the kernel tracks writes, and pacing is automatic. */

void GC_enable_incremental(void);
int GC_is_incremental_mode(void);
void GC_start_incremental_collection(void);
#define GC_TIME_UNLIMITED 999999
struct GC_timeval_s {
    unsigned long tv_ms;
    unsigned long tv_nsec;
};
GC_API unsigned long GC_time_limit;
void GC_set_time_limit(unsigned long milliseconds);
unsigned long GC_get_time_limit(void);
void GC_set_time_limit_tv(struct GC_timeval_s limit);
struct GC_timeval_s GC_get_time_limit_tv(void);
GC_API int GC_full_freq;
void GC_set_full_freq(int partial_cycles);
int GC_get_full_freq(void);
void GC_set_rate(int pages);
int GC_get_rate(void);
void GC_set_max_prior_attempts(int count);
int GC_get_max_prior_attempts(void);

/* cgc never write-protects memory in a way that the program can notice, and needs no barriers. */
#define GC_PROTECTS_NONE 0
#define GC_PROTECTS_POINTER_HEAP 1
#define GC_PROTECTS_PTRFREE_HEAP 2
#define GC_PROTECTS_STATIC_DATA 4
#define GC_PROTECTS_STACK 8
int GC_incremental_protection_needs(void);
void GC_set_manual_vdb_allowed(int allowed);
int GC_get_manual_vdb_allowed(void);
void GC_change_stubborn(const void *block);
void GC_end_stubborn_change(const void *block);
void GC_ptr_store_and_dirty(void *slot, const void *value);

/* Events. The callbacks run under the lock, some with the other threads stopped. */

typedef enum {
    GC_EVENT_START,
    GC_EVENT_MARK_START,
    GC_EVENT_MARK_END,
    GC_EVENT_RECLAIM_START,
    GC_EVENT_RECLAIM_END,
    GC_EVENT_END,
    GC_EVENT_PRE_STOP_WORLD,
    GC_EVENT_POST_STOP_WORLD,
    GC_EVENT_PRE_START_WORLD,
    GC_EVENT_POST_START_WORLD,
    GC_EVENT_THREAD_SUSPENDED,
    GC_EVENT_THREAD_UNSUSPENDED
} GC_EventType;

typedef void (*GC_on_collection_event_proc)(GC_EventType event);
void GC_set_on_collection_event(GC_on_collection_event_proc callback);
GC_on_collection_event_proc GC_get_on_collection_event(void);

/* `thread` is the pthread_t of a thread that a cycle stops or lets go. */
typedef void (*GC_on_thread_event_proc)(GC_EventType event, void *thread);
void GC_set_on_thread_event(GC_on_thread_event_proc callback);
GC_on_thread_event_proc GC_get_on_thread_event(void);

typedef void (*GC_on_heap_resize_proc)(GC_word heap_size);
GC_API GC_on_heap_resize_proc GC_on_heap_resize;
void GC_set_on_heap_resize(GC_on_heap_resize_proc callback);
GC_on_heap_resize_proc GC_get_on_heap_resize(void);

/* Messages. */

/* `format` is for printf, with `argument` as its only value. */
typedef void (*GC_warn_proc)(char *format, GC_word argument);
void GC_set_warn_proc(GC_warn_proc handler);
GC_warn_proc GC_get_warn_proc(void);
void GC_ignore_warn_proc(char *format, GC_word argument);
/* Called with the reason just before the collector aborts, or with NULL before it exits. */
typedef void (*GC_abort_func)(const char *reason);
void GC_set_abort_func(GC_abort_func handler);
GC_abort_func GC_get_abort_func(void);
/* Where GC_PRINT_STATS writes. */
void GC_set_log_fd(int descriptor);

/* Statistics. None of these takes the lock. */

GC_API GC_word GC_gc_no;
size_t GC_get_unmapped_bytes(void);
size_t GC_get_obtained_from_os_bytes(void);
size_t GC_get_expl_freed_bytes_since_gc(void);
/* Bytes in the parts of the heap that hold blocks. */
size_t GC_get_memory_use(void);
/* Any argument may be NULL. */
void GC_get_heap_usage_safe(GC_word *heap_size, GC_word *free_bytes, GC_word *unmapped_bytes,
                            GC_word *bytes_since_gc, GC_word *total_bytes);

struct GC_prof_stats_s {
    GC_word heapsize_full;   /* with the unmapped part */
    GC_word free_bytes_full; /* likewise */
    GC_word unmapped_bytes;
    GC_word bytes_allocd_since_gc;
    GC_word allocd_bytes_before_gc;
    GC_word non_gc_bytes;
    GC_word gc_no;
    GC_word markers_m1;
    GC_word bytes_reclaimed_since_gc;
    GC_word reclaimed_bytes_before_gc;
    GC_word expl_freed_bytes_since_gc;
    GC_word obtained_from_os_bytes;
};
/* Fills `size` bytes, with -1 for fields it does not know; returns the size of the known ones. */
size_t GC_get_prof_stats(struct GC_prof_stats_s *stats, size_t size);
size_t GC_get_prof_stats_unsafe(struct GC_prof_stats_s *stats, size_t size);

/* Milliseconds spent in cycles since GC_start_performance_measurement. */
void GC_start_performance_measurement(void);
unsigned long GC_get_full_gc_total_time(void);

CGC_END_C

/* Each part uses the ones above it. */
#include "cgc_finalize.h"
#include "cgc_threads.h"

#include "cgc_debug.h"
#include "cgc_macros.h"

#endif
