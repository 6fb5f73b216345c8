/* Part of gc.h: the upper-case spellings, which GC_DEBUG turns into the debugging calls, and
   GC_INIT with the settings that can be compiled into it. */
#ifndef CGC_GC_MACROS_H
#define CGC_GC_MACROS_H

#ifdef GC_DEBUG
#define CGC_VARIANT(name) GC_debug_##name
#define CGC_SITE , GC_EXTRAS
#define CGC_LINK_TARGET(block) GC_base((void *)(block))
#define GC_PTR_ADD(pointer, n) ((__typeof__(pointer))GC_same_obj((pointer) + (n), (pointer)))
#define CGC_STEP(call, pointer, n) \
    ((__typeof__(pointer))call((void **)&(pointer), (n) * (ptrdiff_t)sizeof *(pointer)))
#define GC_PRE_INCR(pointer, n) CGC_STEP(GC_pre_incr, pointer, n)
#define GC_POST_INCR(pointer) CGC_STEP(GC_post_incr, pointer, 1)
#define GC_POST_DECR(pointer) CGC_STEP(GC_post_incr, pointer, -1)
#define GC_PTR_STORE(slot, value) \
    (*(void **)GC_is_visible((void *)(slot)) = GC_is_valid_displacement((void *)(value)))
#else
#define CGC_VARIANT(name) GC_##name
#define CGC_SITE
#define CGC_LINK_TARGET(block) (block)
#define GC_PTR_ADD(pointer, n) ((pointer) + (n))
#define GC_PRE_INCR(pointer, n) ((pointer) += (n))
#define GC_POST_INCR(pointer) ((pointer)++)
#define GC_POST_DECR(pointer) ((pointer)--)
#define GC_PTR_STORE(slot, value) (*(void **)(slot) = (void *)(value))
#endif

#ifdef GC_DEBUG_REPLACEMENT
#define GC_MALLOC(size) GC_debug_malloc_replacement(size)
#define GC_REALLOC(block, size) GC_debug_realloc_replacement(block, size)
#else
#define GC_MALLOC(size) CGC_VARIANT(malloc)(size CGC_SITE)
#define GC_REALLOC(block, size) CGC_VARIANT(realloc)(block, size CGC_SITE)
#endif
#define GC_MALLOC_ATOMIC(size) CGC_VARIANT(malloc_atomic)(size CGC_SITE)
#define GC_MALLOC_UNCOLLECTABLE(size) CGC_VARIANT(malloc_uncollectable)(size CGC_SITE)
#define GC_MALLOC_ATOMIC_UNCOLLECTABLE(size) CGC_VARIANT(malloc_atomic_uncollectable)(size CGC_SITE)
#define GC_MALLOC_IGNORE_OFF_PAGE(size) CGC_VARIANT(malloc_ignore_off_page)(size CGC_SITE)
#define GC_MALLOC_ATOMIC_IGNORE_OFF_PAGE(size) \
    CGC_VARIANT(malloc_atomic_ignore_off_page)(size CGC_SITE)
#define GC_MALLOC_STUBBORN(size) GC_MALLOC(size)
#define GC_STRDUP(text) CGC_VARIANT(strdup)(text CGC_SITE)
#define GC_STRNDUP(text, limit) CGC_VARIANT(strndup)(text, limit CGC_SITE)
#define GC_FREE(block) CGC_VARIANT(free)(block)

#define GC_NEW(type) ((type *)GC_MALLOC(sizeof(type)))
#define GC_NEW_ATOMIC(type) ((type *)GC_MALLOC_ATOMIC(sizeof(type)))
#define GC_NEW_UNCOLLECTABLE(type) ((type *)GC_MALLOC_UNCOLLECTABLE(sizeof(type)))
#define GC_NEW_STUBBORN(type) GC_NEW(type)

#define GC_REGISTER_FINALIZER CGC_VARIANT(register_finalizer)
#define GC_REGISTER_FINALIZER_IGNORE_SELF CGC_VARIANT(register_finalizer_ignore_self)
#define GC_REGISTER_FINALIZER_NO_ORDER CGC_VARIANT(register_finalizer_no_order)
#define GC_REGISTER_FINALIZER_UNREACHABLE CGC_VARIANT(register_finalizer_unreachable)
#define GC_GENERAL_REGISTER_DISAPPEARING_LINK(link, block) \
    GC_general_register_disappearing_link(link, CGC_LINK_TARGET(block))
#define GC_REGISTER_LONG_LINK(link, block) GC_register_long_link(link, CGC_LINK_TARGET(block))
#define GC_REGISTER_DISPLACEMENT(offset) CGC_VARIANT(register_displacement)(offset)
#define GC_CHANGE_STUBBORN(block) GC_change_stubborn(block)
#define GC_END_STUBBORN_CHANGE(block) CGC_VARIANT(end_stubborn_change)(block)
#define GC_PTR_STORE_AND_DIRTY(slot, value) CGC_VARIANT(ptr_store_and_dirty)(slot, value)

/* Starts the collector with the settings that were defined before gc.h was included. */
static __inline__ void cgc_init_as_compiled(void) {
#ifdef GC_DONT_EXPAND
    GC_set_dont_expand(1);
#endif
#ifdef GC_FORCE_UNMAP_ON_GCOLLECT
    GC_set_force_unmap_on_gcollect(1);
#endif
#ifdef GC_DONT_GC
    GC_dont_gc = 1;
#endif
#ifdef GC_MAX_RETRIES
    GC_set_max_retries(GC_MAX_RETRIES);
#endif
#ifdef GC_ALLOCD_BYTES_PER_FINALIZER
    GC_set_allocd_bytes_per_finalizer(GC_ALLOCD_BYTES_PER_FINALIZER);
#endif
#ifdef GC_FREE_SPACE_DIVISOR
    GC_set_free_space_divisor(GC_FREE_SPACE_DIVISOR);
#endif
#ifdef GC_FULL_FREQ
    GC_set_full_freq(GC_FULL_FREQ);
#endif
#ifdef GC_TIME_LIMIT
    GC_set_time_limit(GC_TIME_LIMIT);
#endif
#ifdef GC_MARKERS
    GC_set_markers_count(GC_MARKERS);
#endif
#ifdef GC_SIG_SUSPEND
    GC_set_suspend_signal(GC_SIG_SUSPEND);
#endif
#ifdef GC_SIG_THR_RESTART
    GC_set_thr_restart_signal(GC_SIG_THR_RESTART);
#endif
#ifdef GC_MAXIMUM_HEAP_SIZE
    GC_set_max_heap_size(GC_MAXIMUM_HEAP_SIZE);
#endif
#ifdef GC_IGNORE_WARN
    GC_set_warn_proc(GC_ignore_warn_proc);
#endif
    GC_init();
#ifdef GC_INITIAL_HEAP_SIZE
    if (GC_get_heap_size() < (size_t)(GC_INITIAL_HEAP_SIZE))
        GC_expand_hp((GC_INITIAL_HEAP_SIZE)-GC_get_heap_size());
#endif
}

/* A braced statement, because existing source also writes it without a semicolon. */
#undef GC_INIT
#define GC_INIT() \
    { cgc_init_as_compiled(); }

#endif
