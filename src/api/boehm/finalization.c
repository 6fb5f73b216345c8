/* The entry points for finalizers, weak links and toggle references. */
#include "api/boehm/finalization.h"

#include "api/boehm/layer.h"
#include "base/options.h"
#include "cgc/gc/javaxfc.h"
#include "collect/fate.h"
#include "collect/finalizers.h"
#include "collect/gc_cycle.h"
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
    if (finalizers.in_cycle && !warned) {
        warned = true;
        boehm_warn("GC Warning: %p is part of a cycle, so its finalizer cannot run\n",
                   ~finalizers.in_cycle);
    }
    if (!GC_should_invoke_finalizers())
        return;
    GC_finalizer_notifier_proc notifier = GC_finalizer_notifier;
    if (!GC_finalize_on_demand)
        run_implicitly(!automatic);
    else if (notifier)
        notifier();
}

static bool is_slot(void **link) {
    return link && (uintptr_t)link % sizeof *link == 0;
}

/* The next two run under the lock. */

static int set_target(struct weak_links *links, void **link, const void *block) {
    struct address_entry *found = weak_links_find(links, link);
    if (!found)
        return weak_links_add(links, link, block) ? GC_SUCCESS : GC_NO_MEMORY;
    weak_links_remove(links, found);
    weak_links_add(links, link, block);
    return GC_DUPLICATE;
}

static int move_target(struct weak_links *links, void **link, void **new_link) {
    struct address_entry *entry = weak_links_find(links, link);
    if (!entry)
        return GC_NOT_FOUND;
    if (new_link != link && weak_links_find(links, new_link))
        return GC_DUPLICATE;
    void *block = entry->value;
    weak_links_remove(links, entry);
    return set_target(links, new_link, block);
}

static int register_link(struct weak_links *links, void **link, const void *block) {
    if (!is_slot(link))
        boehm_abort("a weak link must be an aligned pointer slot");
    if (GC_find_leak)
        return GC_UNIMPLEMENTED;
    lock_acquire(&cycle_lock);
    int result = set_target(links, link, block);
    lock_release(&cycle_lock);
    return result;
}

static int move_link(struct weak_links *links, void **link, void **new_link) {
    if (!is_slot(new_link))
        boehm_abort("a weak link must be moved to an aligned pointer slot");
    lock_acquire(&cycle_lock);
    int result = move_target(links, link, new_link);
    lock_release(&cycle_lock);
    return result;
}

static int unregister_link(struct weak_links *links, void **link) {
    lock_acquire(&cycle_lock);
    struct address_entry *entry = weak_links_find(links, link);
    if (entry)
        weak_links_remove(links, entry);
    lock_release(&cycle_lock);
    return entry != NULL;
}

EXPORT int GC_general_register_disappearing_link(void **link, const void *block) {
    return register_link(&short_links, link, block);
}

EXPORT int GC_register_disappearing_link(void **link) {
    void *holder = GC_base(link);
    if (!holder)
        boehm_abort("GC_register_disappearing_link needs a link inside a block");
    return GC_general_register_disappearing_link(link, holder);
}

EXPORT int GC_move_disappearing_link(void **link, void **new_link) {
    return move_link(&short_links, link, new_link);
}

EXPORT int GC_unregister_disappearing_link(void **link) {
    return unregister_link(&short_links, link);
}

EXPORT int GC_register_long_link(void **link, const void *block) {
    return register_link(&long_links, link, block);
}

EXPORT int GC_move_long_link(void **link, void **new_link) {
    return move_link(&long_links, link, new_link);
}

EXPORT int GC_unregister_long_link(void **link) {
    return unregister_link(&long_links, link);
}

/* The flags of each entry are its GC_ToggleRefStatus. */
static struct address_table toggles;
static GC_toggleref_func toggle_callback;

ACCESSORS(GC_toggleref_func, toggleref_func, toggle_callback)

EXPORT int GC_toggleref_add(void *block, int strong) {
    if (!toggle_callback)
        return GC_SUCCESS;
    lock_acquire(&cycle_lock);
    gc_client.reaches_dead_blocks = true;
    struct address_entry *entry = address_table_find(&toggles, block);
    if (entry || (entry = address_table_add(&toggles, block)))
        entry->flags = strong ? GC_TOGGLE_REF_STRONG : GC_TOGGLE_REF_WEAK;
    lock_release(&cycle_lock);
    return entry ? GC_SUCCESS : GC_NO_MEMORY;
}

void finalization_start_cycle(void) {
    FOR_EACH_ENTRY(entry, &toggles) {
        if (toggle_callback && (entry->flags = toggle_callback(entry->key)) == GC_TOGGLE_REF_DROP)
            address_table_remove(&toggles, entry);
    }
}

void finalization_mark_roots(struct marker *marker) {
    FOR_EACH_ENTRY(entry, &toggles) {
        if (entry->flags == GC_TOGGLE_REF_STRONG)
            keep_block(marker, entry->key);
    }
}

void finalization_forget_dead(void) {
    FOR_EACH_ENTRY(entry, &toggles) {
        if (fate_of(entry->key) != FATE_REACHED)
            address_table_remove(&toggles, entry);
    }
}

void finalization_mark_registered(struct marker *marker) {
    const struct address_table *tables[] = {&finalizers.registered, &short_links.table,
                                            &long_links.table, &toggles};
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
