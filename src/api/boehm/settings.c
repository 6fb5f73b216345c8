/* The variables that Boehm's clients read and write, and the calls that stand for them. A client's
   copy relocation moves a variable into its executable, so each is only ever reached through its
   exported symbol, and the core is told of changes at start-up and at each cycle. */
#include "api/boehm/layer.h"

#define SETTING(type, name, initial) \
    EXPORT type GC_##name = initial; \
    ACCESSORS(type, name, GC_##name)

#define PRIVATE_SETTING(type, name, initial) \
    static type name = initial;              \
    ACCESSORS(type, name, name)

SETTING(int, no_dls, 0)
SETTING(int, find_leak, 0)
SETTING(int, finalize_on_demand, 0)
SETTING(GC_finalizer_notifier_proc, finalizer_notifier, NULL)
SETTING(GC_on_heap_resize_proc, on_heap_resize, NULL)
SETTING(GC_word, max_retries, 0)
PRIVATE_SETTING(int, force_unmap_on_gcollect, 0)

/* The rest of this file has no effect on the collector; gc.h says why for each. */

SETTING(int, java_finalization, 1)
SETTING(int, dont_expand, 0)
SETTING(int, dont_precollect, 0)
SETTING(GC_word, non_gc_bytes, 0)
SETTING(int, full_freq, 19)
EXPORT int GC_use_entire_heap;
PRIVATE_SETTING(GC_word, allocd_bytes_per_finalizer, 10000)
PRIVATE_SETTING(int, rate, 10)
PRIVATE_SETTING(int, max_prior_attempts, 1)
PRIVATE_SETTING(int, manual_vdb_allowed, 0)
PRIVATE_SETTING(int, suspend_signal, SIGPWR)
PRIVATE_SETTING(int, thr_restart_signal, SIGXCPU)

EXPORT int GC_incremental_protection_needs(void) {
    return GC_PROTECTS_NONE;
}

EXPORT void GC_end_stubborn_change(const void *block) {
    (void)block;
}

SYNONYM(GC_change_stubborn, GC_end_stubborn_change);
SYNONYM(GC_debug_change_stubborn, GC_end_stubborn_change);
SYNONYM(GC_debug_end_stubborn_change, GC_end_stubborn_change);

EXPORT void GC_ptr_store_and_dirty(void *slot, const void *value) {
    *(const void **)slot = value;
}

EXPORT void GC_debug_ptr_store_and_dirty(void *slot, const void *value) {
    GC_ptr_store_and_dirty(GC_is_visible(slot), GC_is_valid_displacement((void *)value));
}

EXPORT void GC_noop1(GC_word value) {
    GC_reachable_here(value);
}

EXPORT unsigned GC_get_version(void) {
    return GC_VERSION_MAJOR << 16 | GC_VERSION_MINOR << 8 | GC_VERSION_MICRO;
}
