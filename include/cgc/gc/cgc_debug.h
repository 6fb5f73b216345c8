/* Part of gc.h: blocks that remember where they were allocated, leak finding, pointer checks and
   dumps. */
#ifndef CGC_GC_DEBUG_H
#define CGC_GC_DEBUG_H

CGC_BEGIN_C

#define GC_EXTRAS __FILE__, __LINE__
#define GC_EXTRA_PARAMS const char *file, int line

/* Each is the call without "debug_", for a block with a header and guard words. Every cycle, and
   GC_debug_free, reports a block whose guards were overwritten. GC_base gives the header. */

void *GC_debug_malloc(size_t size, GC_EXTRA_PARAMS) CGC_ALLOCATES;
void *GC_debug_malloc_atomic(size_t size, GC_EXTRA_PARAMS) CGC_ALLOCATES;
void *GC_debug_malloc_uncollectable(size_t size, GC_EXTRA_PARAMS) CGC_ALLOCATES;
void *GC_debug_malloc_atomic_uncollectable(size_t size, GC_EXTRA_PARAMS) CGC_ALLOCATES;
void *GC_debug_malloc_ignore_off_page(size_t size, GC_EXTRA_PARAMS) CGC_ALLOCATES;
void *GC_debug_malloc_atomic_ignore_off_page(size_t size, GC_EXTRA_PARAMS) CGC_ALLOCATES;
void *GC_debug_malloc_stubborn(size_t size, GC_EXTRA_PARAMS) CGC_ALLOCATES;
void *GC_debug_malloc_replacement(size_t size) CGC_ALLOCATES;
void *GC_debug_realloc(void *block, size_t size, GC_EXTRA_PARAMS) GC_ATTR_ALLOC_SIZE(2);
void *GC_debug_realloc_replacement(void *block, size_t size) GC_ATTR_ALLOC_SIZE(2);
char *GC_debug_strdup(const char *text, GC_EXTRA_PARAMS) GC_ATTR_MALLOC;
char *GC_debug_strndup(const char *text, size_t limit, GC_EXTRA_PARAMS) GC_ATTR_MALLOC;
void GC_debug_free(void *block);
void GC_debug_register_displacement(size_t offset);
void GC_debug_change_stubborn(const void *block);
void GC_debug_end_stubborn_change(const void *block);
void GC_debug_ptr_store_and_dirty(void *slot, const void *value);

typedef void cgc_register_finalizer_call(void *block, GC_finalization_proc finalizer, void *data,
                                         GC_finalization_proc *old_finalizer, void **old_data);
cgc_register_finalizer_call GC_debug_register_finalizer, GC_debug_register_finalizer_ignore_self,
    GC_debug_register_finalizer_no_order, GC_debug_register_finalizer_unreachable;

/* Non-zero: each cycle, and one at exit, reports the unreachable blocks that were never freed.
   Finalizers and weak links are then ignored. Set it before the first allocation. */
GC_API int GC_find_leak;
void GC_set_find_leak(int enabled);
int GC_get_find_leak(void);

/* Pointer checks. Each returns its first argument, after calling the matching print procedure if
   the check fails. The default procedures abort. */

/* Both point into one block, or both outside the heap. */
void *GC_same_obj(void *first, void *second);
GC_API void (*GC_same_obj_print_proc)(void *first, void *second);
/* `pointer` is outside the heap, or keeps a block alive. */
void *GC_is_valid_displacement(void *pointer);
GC_API void (*GC_is_valid_displacement_print_proc)(void *pointer);
/* A pointer stored at `slot` would be seen. Only slots inside the heap can fail. */
void *GC_is_visible(void *slot);
GC_API void (*GC_is_visible_print_proc)(void *slot);
/* Adds `bytes` to `*slot`, which must stay in its block; returns the new or the old value. */
void *GC_pre_incr(void **slot, ptrdiff_t bytes);
void *GC_post_incr(void **slot, ptrdiff_t bytes);

/* GC_dump under a heading; every span of the heap; every finalizer and weak link. */
void GC_dump_named(const char *name);
void GC_dump_regions(void);
void GC_dump_finalization(void);

CGC_END_C

#endif
