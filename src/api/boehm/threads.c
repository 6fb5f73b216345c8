/* The lock, and what Boehm's clients tell the collector about threads and stacks. The core finds
   both by itself and resumes the system calls that a stop breaks, so this only keeps the records
   that clients read back. */
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "api/boehm/layer.h"
#include "mark/crew.h"
#include "world/resume.h"
#include "world/world.h"

EXPORT char *GC_stackbottom;
EXPORT int GC_parallel;

/* The main thread starts out registered, and the others do not. */
static __thread bool registration_changed;
static __thread char *own_bottom;

EXPORT void GC_alloc_lock(void) {
    lock_acquire(&cycle_lock);
}

EXPORT void GC_alloc_unlock(void) {
    lock_release(&cycle_lock);
}

EXPORT void *GC_call_with_alloc_lock(GC_fn_type function, void *data) {
    lock_acquire(&cycle_lock);
    void *result = function(data);
    lock_release(&cycle_lock);
    return result;
}

EXPORT void GC_stop_world_external(void) {
    static struct thread_state self;
    boehm_start();
    lock_acquire(&cycle_lock);
    self.id = gettid();
    const char *failure = world_stop(&self);
    if (failure)
        boehm_abort(failure);
    world_lend_heap(true);
}

EXPORT void GC_start_world_external(void) {
    world_lend_heap(false);
    world_resume();
    lock_release(&cycle_lock);
}

static bool is_main_thread(void) {
    return gettid() == getpid();
}

EXPORT int GC_get_stack_base(struct GC_stack_base *base) {
    pthread_attr_t attributes;
    void *lowest;
    size_t size;
    if (pthread_getattr_np(pthread_self(), &attributes) != 0)
        return GC_UNIMPLEMENTED;
    pthread_attr_getstack(&attributes, &lowest, &size);
    pthread_attr_destroy(&attributes);
    base->mem_base = (char *)lowest + size;
    return GC_SUCCESS;
}

EXPORT void *GC_call_with_stack_base(GC_stack_base_func function, void *data) {
    struct GC_stack_base base = {&base};
    return function(&base, data);
}

static char **bottom_record(void) {
    return is_main_thread() ? &GC_stackbottom : &own_bottom;
}

EXPORT void *GC_get_my_stackbottom(struct GC_stack_base *base) {
    boehm_start();
    char **record = bottom_record();
    if (!*record && GC_get_stack_base(base) == GC_SUCCESS)
        *record = base->mem_base;
    base->mem_base = *record;
    return record;
}

EXPORT void GC_set_stackbottom(void *thread, const struct GC_stack_base *base) {
    *(thread ? (char **)thread : bottom_record()) = base->mem_base;
}

EXPORT void GC_register_altstack(void *stack, GC_word stack_size, void *altstack,
                                 GC_word altstack_size) {
    (void)stack, (void)stack_size, (void)altstack, (void)altstack_size;
}

EXPORT int GC_thread_is_registered(void) {
    return is_main_thread() != registration_changed;
}

EXPORT int GC_register_my_thread(const struct GC_stack_base *base) {
    if (GC_thread_is_registered())
        return GC_DUPLICATE;
    registration_changed = !registration_changed;
    *bottom_record() = base->mem_base;
    return GC_SUCCESS;
}

EXPORT int GC_unregister_my_thread(void) {
    registration_changed = is_main_thread();
    return GC_SUCCESS;
}

struct thread_start {
    void *(*run)(void *);
    void *argument;
};

static void *run_registered(void *record) {
    struct thread_start start = *(struct thread_start *)record;
    GC_free(record);
    registration_changed = true;
    return start.run(start.argument);
}

EXPORT int GC_pthread_create(pthread_t *thread, const pthread_attr_t *attributes,
                             void *(*run)(void *), void *argument) {
    GC_start_mark_threads();
    struct thread_start *start = GC_malloc_uncollectable(sizeof *start);
    if (!start)
        return EAGAIN;
    *start = (struct thread_start){run, argument};
    int error = pthread_create(thread, attributes, run_registered, start);
    if (error)
        GC_free(start);
    return error;
}

/* Boehm's collector does not signal a thread in a blocking region, so it expects no EINTR. */
static void *call_in_region(GC_fn_type function, void *data, bool blocking) {
    bool outer = accepts_late_timeout;
    accepts_late_timeout = blocking;
    void *result = function(data);
    accepts_late_timeout = outer;
    return result;
}

EXPORT void *GC_do_blocking(GC_fn_type function, void *data) {
    return call_in_region(function, data, true);
}

EXPORT void *GC_call_with_gc_active(GC_fn_type function, void *data) {
    return call_in_region(function, data, false);
}

EXPORT void GC_allow_register_threads(void) {
    boehm_start();
    STORE_RELAXED(boehm.expects_markers, true);
    STORE_RELAXED(GC_parallel, (int)crew_size() - 1);
}

SYNONYM(GC_start_mark_threads, GC_allow_register_threads);

EXPORT int GC_get_parallel(void) {
    return LOAD_RELAXED(GC_parallel);
}

/* The core's own fork handlers are always installed. */

EXPORT void GC_set_handle_fork(int mode) {
    (void)mode;
}

EXPORT void GC_atfork_prepare(void) {}

SYNONYM(GC_atfork_parent, GC_atfork_prepare);
SYNONYM(GC_atfork_child, GC_atfork_prepare);

EXPORT void *GC_clear_stack(void *result) {
    char frames[2048];
    explicit_bzero(frames, sizeof frames);
    return result;
}
