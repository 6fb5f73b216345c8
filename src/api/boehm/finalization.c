/* The entry points that register and run finalizers. */
#include "api/boehm/finalization.h"

#include "api/boehm/layer.h"
#include "api/boehm/toggle_refs.h"
#include "base/options.h"
#include "cgc/gc/javaxfc.h"
#include "collect/fate.h"
#include "collect/finalizers.h"
#include "collect/weak_links.h"

static void register_finalizer(void *block, enum finalizer_order order, struct finalizer finalizer,
                               GC_finalization_proc *old_function, void **old_data) {
    if (GC_find_leak)
        return;
    bool registered = true;
    struct block found;
    if (find_gc_block(block, &found)) {
        lock_acquire(&cycle_lock);
        registered = finalizers_exchange(block, order, &finalizer);
        lock_release(&cycle_lock);
    } else {
        finalizer = (struct finalizer){0};
    }
    if (!registered) {
        boehm_warn("GC Warning: no memory to register a finalizer for %p\n", (GC_word)block);
        return;
    }
    if (old_function)
        *old_function = finalizer.function;
    if (old_data)
        *old_data = finalizer.data;
}

/* A debugging block is registered by its base, as plain calls on it expect, and this closure
   leads back to the program's pointer. */
static void finalize_debug_block(void *base, void *closure) {
    const struct finalizer *finalizer = closure;
    finalizer->function(GC_USR_PTR_FROM_BASE(base), finalizer->data);
}

static void register_debug_finalizer(void *block, enum finalizer_order order,
                                     struct finalizer finalizer, GC_finalization_proc *old_function,
                                     void **old_data) {
    void *base = GC_base(block);
    if (finalizer.function && base && base != block) {
        struct finalizer *closure = GC_malloc(sizeof *closure);
        if (!closure)
            return;
        *closure = finalizer;
        finalizer = (struct finalizer){finalize_debug_block, closure};
    }
    struct finalizer old = {0};
    register_finalizer(base, order, finalizer, &old.function, &old.data);
    if (old.function == finalize_debug_block)
        old = *(struct finalizer *)old.data;
    if (old_function)
        *old_function = old.function;
    if (old_data)
        *old_data = old.data;
}

#define REGISTRATION(name, implementation, order)                                                 \
    EXPORT void name(void *block, GC_finalization_proc function, void *data,                      \
                     GC_finalization_proc *old_function, void **old_data) {                       \
        implementation(block, order, (struct finalizer){function, data}, old_function, old_data); \
    }
#define REGISTRATIONS(name, order)                     \
    REGISTRATION(GC_##name, register_finalizer, order) \
    REGISTRATION(GC_debug_##name, register_debug_finalizer, order)

REGISTRATIONS(register_finalizer, FINALIZE_ORDERED)
REGISTRATIONS(register_finalizer_ignore_self, FINALIZE_IGNORE_SELF)
REGISTRATIONS(register_finalizer_no_order, FINALIZE_UNORDERED)
REGISTRATIONS(register_finalizer_unreachable, FINALIZE_UNREACHABLE)

EXPORT int GC_should_invoke_finalizers(void) {
    return block_queue_length(&finalizers.ready) != 0;
}

EXPORT int GC_invoke_finalizers(void) {
    return (int)block_queue_run(&finalizers.ready, 0);
}

EXPORT void GC_finalize_all(void) {
    do {
        lock_acquire(&cycle_lock);
        finalizers_select_all();
        lock_release(&cycle_lock);
    } while (GC_invoke_finalizers());
}

ACCESSORS(GC_await_finalize_proc, await_finalize_proc, finalizers.on_ready)

bool finalizers_are_overdue;

/* A finalizer that collects must not run the next one inside itself, and so on down the queue. But
   one that jumps away never lowers the depth, so nested runs are made rare and not ruled out. */
static void run_implicitly(bool runs_all) {
    static __thread unsigned depth, skipped;
    if (depth && ++skipped >> min_size(depth, 16U) == 0)
        return;
    unsigned outer_depth = depth++;
    skipped = 0;
    STORE_RELAXED(finalizers_are_overdue, false);
    /* For a quarter of a pause, since one may just have ended. */
    size_t limit_ms = runs_all ? 0 : min_size(LOAD_RELAXED(options.pause_ms), UINT32_MAX);
    block_queue_run(&finalizers.ready, limit_ms ? monotonic_ns() + limit_ms * (NS_PER_MS / 4) : 0);
    STORE_RELAXED(finalizers_are_overdue, GC_should_invoke_finalizers());
    depth = outer_depth;
}

void finalization_run_overdue(void) {
    if (!GC_finalize_on_demand && !locks_held)
        run_implicitly(false);
}

void finalization_after_cycle(bool automatic) {
    static bool warned;
    if (finalizers.self_blocked && !warned) {
        warned = true;
        boehm_warn("GC Warning: %p is part of a cycle, so its finalizer cannot run\n",
                   ~finalizers.self_blocked);
    }
    if (!GC_should_invoke_finalizers())
        return;
    GC_finalizer_notifier_proc notifier = GC_finalizer_notifier;
    if (!GC_finalize_on_demand)
        run_implicitly(!automatic);
    else if (notifier)
        notifier();
}

void finalization_mark_registered(struct marker *marker) {
    const struct address_table *tables[] = {&finalizers.registered, &short_links.table,
                                            &long_links.table, &toggle_refs};
    for (size_t i = 0; i < LENGTH_OF(tables); i++) {
        FOR_EACH_ENTRY(entry, tables[i]) {
            keep_block(marker, entry->key);
            keep_block(marker, entry->value);
        }
    }
}

EXPORT void GC_dump_finalization(void) {
    FOR_EACH_ENTRY(link, &short_links.table) {
        log_message("short link at %p to %p", link->key, link->value);
    }
    FOR_EACH_ENTRY(link, &long_links.table) {
        log_message("long link at %p to %p", link->key, link->value);
    }
    FOR_EACH_ENTRY(entry, &finalizers.registered) {
        log_message("finalizer %p for %p", entry->value, entry->key);
    }
}
