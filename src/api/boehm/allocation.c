/* The allocation calls beyond cgc.h: other kinds, alignment, and lists for inline allocators. */
#include <errno.h>
#include <string.h>

#include "alloc/caches.h"
#include "api/boehm/kinds.h"
#include "api/gc_allocation.h"
#include "collect/allocate.h"
#include "collect/pacer.h"
#include "collect/runtime.h"

EXPORT void *GC_malloc_ignore_off_page(size_t size) {
    return gc_allocate(KIND_NORMAL, size);
}

SYNONYM(GC_malloc_stubborn, GC_malloc_ignore_off_page);

EXPORT void *GC_malloc_atomic_ignore_off_page(size_t size) {
    return gc_allocate(KIND_ATOMIC, size);
}

EXPORT void *GC_malloc_atomic_uncollectable(size_t size) {
    return gc_allocate(KIND_ATOMIC_UNCOLLECTABLE, size);
}

EXPORT void *GC_malloc_kind(size_t size, int kind) {
    return gc_allocate(checked_kind(kind), size);
}

SYNONYM(GC_malloc_kind_global, GC_malloc_kind);
SYNONYM(GC_generic_malloc, GC_malloc_kind);
SYNONYM(GC_generic_malloc_ignore_off_page, GC_malloc_kind);
SYNONYM(GC_generic_malloc_uncollectable, GC_malloc_kind);
SYNONYM(GC_generic_or_special_malloc, GC_malloc_kind);

EXPORT void *GC_memalign(size_t alignment, size_t size) {
    if (alignment & (alignment - 1)) {
        errno = EINVAL;
        return NULL;
    }
    boehm_start();
    void *block = allocate_aligned(KIND_NORMAL, padded(size), max_size(alignment, GRANULE), true);
    return block ? block : GC_oom_fn(size);
}

EXPORT int GC_posix_memalign(void **result, size_t alignment, size_t size) {
    if (alignment < sizeof(void *) || alignment & (alignment - 1))
        return EINVAL;
    void *block = GC_memalign(alignment, size);
    if (block)
        *result = block;
    return block ? 0 : ENOMEM;
}

EXPORT char *GC_strndup(const char *text, size_t limit) {
    size_t length = strnlen(text, limit);
    char *copy = gc_allocate(KIND_ATOMIC, length + 1);
    if (copy)
        *(char *)mempcpy(copy, text, length) = '\0';
    return copy;
}

/* The slots stay in the cache until the list is whole, so a cycle at any point keeps them all. */
static void append_cached(void **last, struct slot_group *group) {
    void **head = last;
    uintptr_t base = group->base;
    size_t size = group->size;
    for (uint64_t mask = group->mask; mask; mask &= mask - 1)
        last = *last = (void *)(base + lowest_bit(mask) * size);
    *last = NULL;
    HOLD_POINTER(head);
    group->mask = 0;
    /* Such a cycle leaves the head old and the rest young, so its page must count as written. */
    STORE_RELEASE(*head, LOAD_RELAXED(*head));
}

static void *allocate_list(unsigned kind, size_t size) {
    boehm_start();
    void **head = allocate(kind, size);
    if (!head)
        return NULL;
    *head = NULL;
    if (size <= LARGEST_SMALL_SIZE && own_cache) {
        struct slot_group *group = &own_cache->groups[kind][class_for(size)];
        if (runtime.counts_calls)
            pacer_count(kinds[kind].pool, count_bits(group->mask) * group->size);
        append_cached(head, group);
    }
    return head;
}

EXPORT void GC_generic_malloc_many(size_t size, int kind, void **list) {
    *list = allocate_list(kind == KIND_ATOMIC ? listed_atomic_kind() : checked_kind(kind), size);
}

EXPORT void *GC_malloc_many(size_t size) {
    boehm_start();
    return allocate_list(KIND_NORMAL, padded(size));
}

EXPORT int GC_is_heap_ptr(const void *address) {
    const struct page *page =
        heap_contains((uintptr_t)address) ? page_of((uintptr_t)address) : NULL;
    return page && page->first_page && page->kind != KIND_MALLOC;
}

EXPORT size_t GC_get_size_map_at(int size) {
    boehm_start();
    return size < 0 || size >= LARGEST_SMALL_SIZE
               ? SIZE_MAX
               : size_classes.of[class_for(padded((size_t)size))].size;
}

EXPORT void GC_register_displacement(size_t offset) {
    if (offset >= LARGEST_DISPLACEMENT)
        boehm_abort("a displacement must be less than 4096");
    __atomic_fetch_or(&pointer_rules.displacements[offset / 64], (uint64_t)1 << offset % 64,
                      __ATOMIC_RELAXED);
}
