/* Part of gc.h: the lock, threads, stacks and fork. cgc finds every thread and its stack by
   itself, so a program that calls none of this is just as safe. */
#ifndef CGC_GC_THREADS_H
#define CGC_GC_THREADS_H

CGC_BEGIN_C

void *GC_call_with_alloc_lock(GC_fn_type function, void *data);
void GC_alloc_lock(void);
void GC_alloc_unlock(void);
/* Takes the lock and stops all other threads; undoes both. */
void GC_stop_world_external(void);
void GC_start_world_external(void);

/* The cold end of a stack: its highest address. */
struct GC_stack_base {
    void *mem_base;
};
/* That of the main thread. */
GC_API char *GC_stackbottom;
int GC_get_stack_base(struct GC_stack_base *base);
/* Calls `function` with a cold end that covers its frames. */
typedef void *(*GC_stack_base_func)(struct GC_stack_base *base, void *data);
void *GC_call_with_stack_base(GC_stack_base_func function, void *data);
/* The cold end last set for this thread. The result names the thread for GC_set_stackbottom. */
void *GC_get_my_stackbottom(struct GC_stack_base *base);
/* Records that `thread` (NULL: this one) runs on another stack. Call it under the lock. */
void GC_set_stackbottom(void *thread, const struct GC_stack_base *base);
void GC_register_altstack(void *stack, GC_word stack_size, void *altstack, GC_word altstack_size);

void GC_allow_register_threads(void);
/* GC_DUPLICATE for the main thread, for one from GC_pthread_create, and for a second call. */
int GC_register_my_thread(const struct GC_stack_base *base);
int GC_unregister_my_thread(void);
int GC_thread_is_registered(void);

/* Calls `function`, which leaves collected blocks alone and may block for long. */
void *GC_do_blocking(GC_fn_type function, void *data);
/* From inside such a function, calls one that may use the collector again. */
void *GC_call_with_gc_active(GC_fn_type function, void *data);

/* Signals that programs keep unblocked for the collector. cgc sends neither. */
void GC_set_suspend_signal(int number);
int GC_get_suspend_signal(void);
void GC_set_thr_restart_signal(int number);
int GC_get_thr_restart_signal(void);

/* Threads that mark, counting the one that starts the cycle; 0 leaves it to the collector. */
void GC_set_markers_count(unsigned count);
/* How many of them are extra threads: 0 until GC_start_mark_threads, GC_allow_register_threads or
   GC_pthread_create, which also let mark procedures run side by side. */
GC_API int GC_parallel;
int GC_get_parallel(void);
void GC_start_mark_threads(void);

/* fork is always safe, whatever is set or called here. */
void GC_set_handle_fork(int mode);
void GC_atfork_prepare(void);
void GC_atfork_parent(void);
void GC_atfork_child(void);

CGC_END_C

#endif
