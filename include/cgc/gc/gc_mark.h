/* The marker's interface for language runtimes: kinds of blocks with their own layout rules, mark
   procedures and extra roots. */
#ifndef GC_MARK_H
#define GC_MARK_H

#include "gc.h"

CGC_BEGIN_C

/* A descriptor is a word that says where a block's pointers are. Its low bits give its form. */
#define GC_DS_TAG_BITS 2
#define GC_DS_TAGS 3
/* The first `descriptor` bytes. */
#define GC_DS_LENGTH 0
/* One bit a word, from the top bit down. */
#define GC_DS_BITMAP 1
/* Wherever a mark procedure says; see GC_MAKE_PROC. */
#define GC_DS_PROC 2
/* As another descriptor says, which lies in the block at the offset in the remaining bits. If that
   offset is negative, it lies in the type that the block's first word points to, at
   -offset - GC_INDIR_PER_OBJ_BIAS. */
#define GC_DS_PER_OBJECT 3
#define GC_INDIR_PER_OBJ_BIAS 0x10

/* Mark procedures. One passes each pointer in `block` to GC_MARK_AND_PUSH, threading `top`
   through the calls, and returns the last result. It runs with the program stopped, perhaps on
   several threads at once, and may be given a block that is zero but for its first word. */

struct GC_ms_entry {
    void *opaque;
};
typedef struct GC_ms_entry *(*GC_mark_proc)(GC_word *block, struct GC_ms_entry *top,
                                            struct GC_ms_entry *limit, GC_word environment);

#define GC_PROC_BYTES 100
#define GC_LOG_MAX_MARK_PROCS 6
#define GC_MAX_MARK_PROCS (1 << GC_LOG_MAX_MARK_PROCS)
#define GC_RESERVED_MARK_PROCS 8
#define GC_GCJ_RESERVED_MARK_PROC_INDEX 0
#define GC_MAKE_PROC(index, environment) \
    (((environment) << GC_LOG_MAX_MARK_PROCS | (index)) << GC_DS_TAG_BITS | GC_DS_PROC)

/* Returns the index for GC_MAKE_PROC. "Inner" calls are for a caller that holds the lock. */
unsigned GC_new_proc(GC_mark_proc procedure);
unsigned GC_new_proc_inner(GC_mark_proc procedure);

/* No block lies outside these. */
GC_API void *GC_least_plausible_heap_addr;
GC_API void *GC_greatest_plausible_heap_addr;

struct GC_ms_entry *GC_mark_and_push(void *pointer, struct GC_ms_entry *top,
                                     struct GC_ms_entry *limit, void **source);
#define GC_MARK_AND_PUSH(pointer, top, limit, source)                      \
    ((GC_word)(pointer) < (GC_word)GC_least_plausible_heap_addr ||         \
             (GC_word)(pointer) > (GC_word)GC_greatest_plausible_heap_addr \
         ? (top)                                                           \
         : GC_mark_and_push(pointer, top, limit, source))

/* Kinds. */

/* The first argument of GC_new_kind. */
void **GC_new_free_list(void);
void **GC_new_free_list_inner(void);
/* A kind whose blocks have `descriptor`, plus their size if `add_size`. */
unsigned GC_new_kind(void **free_list, GC_word descriptor, int add_size, int zeroed);
unsigned GC_new_kind_inner(void **free_list, GC_word descriptor, int add_size, int zeroed);

void *GC_generic_malloc(size_t size, int kind) CGC_ALLOCATES;
void *GC_generic_malloc_ignore_off_page(size_t size, int kind) CGC_ALLOCATES;
/* For the kinds of GC_malloc_uncollectable and GC_malloc_atomic_uncollectable. */
void *GC_generic_malloc_uncollectable(size_t size, int kind) CGC_ALLOCATES;
/* For any kind that GC_get_kind_and_size returns, except those of typed blocks. */
void *GC_generic_or_special_malloc(size_t size, int kind) CGC_ALLOCATES;
void *GC_debug_generic_or_special_malloc(size_t size, int kind, GC_EXTRA_PARAMS) CGC_ALLOCATES;
#define GC_GENERIC_OR_SPECIAL_MALLOC(size, kind) \
    CGC_VARIANT(generic_or_special_malloc)(size, kind CGC_SITE)
/* `size` may be NULL. */
int GC_get_kind_and_size(const void *block, size_t *size);

/* Names a block's type in reports, in at most GC_TYPE_DESCR_LEN bytes. */
#define GC_TYPE_DESCR_LEN 40
typedef void (*GC_describe_type_fn)(void *block, char *name);
void GC_register_describe_type_fn(int kind, GC_describe_type_fn describe);

/* The distance from GC_base of a debugging block to the program's data. */
GC_API size_t GC_debug_header_size;
size_t GC_get_debug_header_size(void) GC_ATTR_CONST;
#define GC_USR_PTR_FROM_BASE(base) ((void *)((char *)(base) + GC_get_debug_header_size()))

/* Taking part in a cycle. */

/* Called under the lock as each cycle starts, before threads are stopped. */
typedef void (*GC_start_callback_proc)(void);
void GC_set_start_callback(GC_start_callback_proc callback);
GC_start_callback_proc GC_get_start_callback(void);

/* Called with threads stopped, to add roots with the calls below. A new procedure should call the
   one that it replaces. */
typedef void (*GC_push_other_roots_proc)(void);
GC_API GC_push_other_roots_proc GC_push_other_roots;
void GC_set_push_other_roots(GC_push_other_roots_proc procedure);
GC_push_other_roots_proc GC_get_push_other_roots(void);

/* [start, end) is a root. */
void GC_push_all(void *start, void *end);
void GC_push_conditional(void *start, void *end, int all);
/* The same, read at once and like a stack: interior pointers always count. */
void GC_push_all_eager(void *start, void *end);
/* The blocks and data that finalizers are waiting for are roots. */
void GC_push_finalizer_structures(void);

/* Under the lock: a block's mark. Setting it keeps the block but does not scan it. Between cycles
   a block counts as marked unless it was found unreachable. */
int GC_is_marked(const void *block);
void GC_set_mark_bit(const void *block);
void GC_clear_mark_bit(const void *block);

/* Under the lock: visits every marked block. */
typedef void (*GC_reachable_object_proc)(void *block, size_t size, void *data);
void GC_enumerate_reachable_objects_inner(GC_reachable_object_proc visit, void *data);

/* Whether `address` is in a loaded file whose data segments are roots. */
int GC_is_tmp_root(void *address);
/* Zeroes some dead stack below the caller, and returns `result`. */
void *GC_clear_stack(void *result);

CGC_END_C

#endif
