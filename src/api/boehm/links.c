/* The entry points for weak links: short ones, which Boehm calls disappearing, and long ones. */
#include "api/boehm/layer.h"
#include "collect/weak_links.h"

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
