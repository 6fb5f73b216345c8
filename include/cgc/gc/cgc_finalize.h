/* Part of gc.h: finalizers, weak links and toggle references. */
#ifndef CGC_GC_FINALIZE_H
#define CGC_GC_FINALIZE_H

CGC_BEGIN_C

/* Finalizers. A block has at most one. It runs once, some time after the block has become
   unreachable, and may make the block reachable again.

   Each call replaces the finalizer of `block` (NULL removes it) and stores the old one through
   `old_finalizer` and `old_data`, where those are not NULL. `data` is a root until it has run. */

typedef void (*GC_finalization_proc)(void *block, void *data);

/* Ordered: a block waits for the finalizable blocks that point to it, so cycles wait for ever. */
void GC_register_finalizer(void *block, GC_finalization_proc finalizer, void *data,
                           GC_finalization_proc *old_finalizer, void **old_data);
/* The same, but a block's pointers into itself do not hold it back. */
void GC_register_finalizer_ignore_self(void *block, GC_finalization_proc finalizer, void *data,
                                       GC_finalization_proc *old_finalizer, void **old_data);
/* The block holds nothing back. */
void GC_register_finalizer_no_order(void *block, GC_finalization_proc finalizer, void *data,
                                    GC_finalization_proc *old_finalizer, void **old_data);
/* Ordered, and it also waits for the unordered blocks that point to it. */
void GC_register_finalizer_unreachable(void *block, GC_finalization_proc finalizer, void *data,
                                       GC_finalization_proc *old_finalizer, void **old_data);

/* Runs the finalizers that are ready and returns their number. */
int GC_invoke_finalizers(void);
int GC_should_invoke_finalizers(void);

/* 0 (the default): finalizers run after a cycle, in the thread that started it. Otherwise the
   notifier is called there in their place, and the program calls GC_invoke_finalizers. */
GC_API int GC_finalize_on_demand;
void GC_set_finalize_on_demand(int enabled);
int GC_get_finalize_on_demand(void);
typedef void (*GC_finalizer_notifier_proc)(void);
GC_API GC_finalizer_notifier_proc GC_finalizer_notifier;
void GC_set_finalizer_notifier(GC_finalizer_notifier_proc notifier);
GC_finalizer_notifier_proc GC_get_finalizer_notifier(void);

/* Asks that whatever an unordered block points to outlive its finalizer. cgc always does that. */
GC_API int GC_java_finalization;
void GC_set_java_finalization(int enabled);
int GC_get_java_finalization(void);

/* Called under the lock for each block whose finalizer becomes ready. */
typedef void (*GC_await_finalize_proc)(void *block);
void GC_set_await_finalize_proc(GC_await_finalize_proc callback);
GC_await_finalize_proc GC_get_await_finalize_proc(void);

/* Weak links. `*link` is set to NULL when `block` becomes unreachable. A registration ends then,
   or when the block that holds the link is reclaimed. Keep the pointer where the collector does
   not look, or hide it with GC_HIDE_POINTER and reveal it under the lock.

   Registering returns GC_SUCCESS, GC_DUPLICATE (the link now follows the new block) or
   GC_NO_MEMORY. Moving returns GC_SUCCESS, GC_DUPLICATE or GC_NOT_FOUND, and leaves the contents
   of both links alone. Unregistering returns 1 if the link was registered. */

/* Short links are cleared before finalizers are considered. */
int GC_general_register_disappearing_link(void **link, const void *block);
/* The same for the block that holds `link`. */
int GC_register_disappearing_link(void **link);
int GC_move_disappearing_link(void **link, void **new_link);
int GC_unregister_disappearing_link(void **link);

/* Long links are cleared only once no finalizer can bring the block back. */
int GC_register_long_link(void **link, const void *block);
int GC_move_long_link(void **link, void **new_link);
int GC_unregister_long_link(void **link);

/* Toggle references. Before each cycle the callback says, under the lock, whether the reference
   to each added block is to be dropped, strong or weak. */

typedef enum { GC_TOGGLE_REF_DROP, GC_TOGGLE_REF_STRONG, GC_TOGGLE_REF_WEAK } GC_ToggleRefStatus;
typedef GC_ToggleRefStatus (*GC_toggleref_func)(void *block);
void GC_set_toggleref_func(GC_toggleref_func callback);
GC_toggleref_func GC_get_toggleref_func(void);
/* Does nothing until there is a callback. */
int GC_toggleref_add(void *block, int strong);

CGC_END_C

#endif
