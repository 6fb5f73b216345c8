/* The malloc family, as glibc defines it. */
#include <dlfcn.h>
#include <errno.h>
#include <malloc.h>
#include <stdlib.h>
#include <string.h>

#include "alloc/caches.h"
#include "api/guest.h"
#include "base/log.h"
#include "base/options.h"
#include "collect/allocate.h"
#include "collect/quarantine.h"
#include "collect/runtime.h"
#include "heap/large.h"
#include "leak/protected_calls.h"
#include "leak/tracking.h"
#include "os/zone.h"

/* A block that is not ours came from glibc, through a call that bypassed us. */
static void *glibc_function(const char *name, const void *pointer) {
    void *libc = dlsym(RTLD_NEXT, name);
    if (!libc)
        log_fatal("invalid pointer %p: it is not in the heap", pointer);
    return libc;
}

static NEVER_INLINE void *malloc_slowly(size_t size, size_t alignment, bool zeroed) {
    if (UNLIKELY(is_guest))
        return guest_allocate(size, alignment, zeroed);
    runtime_start();
    if (UNLIKELY(options_track_stacks()))
        return tracking_allocate(size, alignment);
    return allocate_aligned(KIND_MALLOC, size, alignment, zeroed);
}

static bool is_protected(const void *pointer) {
    return UNLIKELY(options.mode == MODE_PROTECT) &&
           (heap_contains((uintptr_t)pointer) || !may_be_from_glibc());
}

static NEVER_INLINE void free_with_checks(void *pointer) {
    if (is_protected(pointer)) {
        protected_free(pointer);
    } else if (UNLIKELY(options.mode == MODE_LEAKS) && heap_contains((uintptr_t)pointer)) {
        tracking_free(pointer);
    } else if (heap_contains((uintptr_t)pointer)) {
        struct block block;
        find_block_at(pointer, "free", &block);
        release(&block);
    } else if (pointer) {
        ((void (*)(void *))glibc_function("__libc_free", pointer))(pointer);
    }
}

/* The span of a large malloc block that is in use, where nothing watches the calls; else NULL. */
static ALWAYS_INLINE struct span *span_of_usual_large_block(const void *pointer) {
    if (!heap_contains((uintptr_t)pointer))
        return NULL;
    struct span *span = span_at((uintptr_t)pointer);
    bool is_usual = span_start(span) == (uintptr_t)pointer && span->kind == KIND_MALLOC &&
                    !span->size_class && !span->shelved && !span->has_verdicts &&
                    fast_cache->in_use && options.mode != MODE_PROTECT;
    return is_usual ? span : NULL;
}

static NEVER_INLINE void free_large(void *pointer) {
    struct span *span = span_of_usual_large_block(pointer);
    if (UNLIKELY(!span))
        free_with_checks(pointer);
    else if (!shelves_put(&fast_cache->shelves, span, pointer))
        large_free(span, pointer);
}

/* The usual reason for the slow path is a full stack. */
static NEVER_INLINE void free_after_making_room(void *pointer, const struct page *page) {
    struct cache *cache = fast_cache;
    if (page->free_class && cache->in_use && !has_free_key(pointer)) {
        cache_make_room(cache, KIND_MALLOC, page->size_class);
        if (cache_free(cache, pointer))
            return;
    }
    free_with_checks(pointer);
}

static NEVER_INLINE void free_small_slowly(void *pointer, const struct page *page) {
    if (options.mode != MODE_PROTECT)
        free_after_making_room(pointer, page);
    else if (UNLIKELY(options.diagnose) || UNLIKELY(!quarantine_small(pointer, page)))
        free_with_checks(pointer);
}

static NEVER_INLINE void *realloc_slowly(void *pointer, size_t size) {
    if (is_protected(pointer))
        return protected_resize(pointer, size);
    if (!heap_contains((uintptr_t)pointer))
        return ((void *(*)(void *, size_t))glibc_function("__libc_realloc", pointer))(pointer,
                                                                                      size);
    if (UNLIKELY(options.mode == MODE_LEAKS))
        return tracking_resize(pointer, size);
    struct block block;
    find_block_at(pointer, "realloc", &block);
    if (size)
        return reallocate(&block, size);
    release(&block);
    return NULL;
}

/* A buffer that grows a little at a time mostly stays within its pages. */
static NEVER_INLINE void *realloc_large(void *pointer, size_t size) {
    const struct span *span = span_of_usual_large_block(pointer);
    return span && large_has_size(span, size) ? pointer : realloc_slowly(pointer, size);
}

static NEVER_INLINE void *malloc_large(size_t size) {
    void *block = large_blocks_are_scrubbed() ? NULL : shelves_take(&fast_cache->shelves, size);
    return block ? block : malloc_slowly(size, GRANULE, false);
}

static ALWAYS_INLINE void *malloc_inline(size_t size) {
    if (UNLIKELY(size > LARGEST_SMALL_SIZE))
        return malloc_large(size);
    void *block = cache_pop(fast_cache, size);
    return LIKELY(block) ? block : malloc_slowly(size, GRANULE, false);
}

static ALWAYS_INLINE void free_inline(void *pointer) {
    struct cache *cache = fast_cache;
    const struct page *page = page_of_small_block(pointer);
    if (UNLIKELY(!page)) {
        if (pointer)
            free_large(pointer);
    } else if (UNLIKELY(!stack_push(stack_for(cache, page), pointer))) {
        free_small_slowly(pointer, page);
    }
}

static ALWAYS_INLINE void *realloc_inline(void *pointer, size_t size) {
    if (!pointer)
        return malloc_inline(size);
    const struct page *page = page_of_small_block(pointer);
    struct cache *cache = fast_cache;
    if (page && page->free_class && size && cache->in_use && !has_free_key(pointer)) {
        size_t old_size = page->slot_size;
        if (size_suits_slot(size, old_size))
            return pointer;
        void *moved = cached_block(size);
        if (moved) {
            memcpy(moved, pointer, min_size(size, old_size));
            free_inline(pointer);
            return moved;
        }
    }
    return size > LARGEST_SMALL_SIZE ? realloc_large(pointer, size) : realloc_slowly(pointer, size);
}

EXPORT LINE_ALIGNED void *malloc(size_t size) {
    return malloc_inline(size);
}

EXPORT LINE_ALIGNED void free(void *pointer) {
    free_inline(pointer);
}

EXPORT void *calloc(size_t count, size_t size) {
    size_t total = saturating_multiply(count, size);
    void *block = cached_block(total);
    return LIKELY(block) ? memset(block, 0, total) : malloc_slowly(total, GRANULE, true);
}

EXPORT void *realloc(void *pointer, size_t size) {
    return realloc_inline(pointer, size);
}

EXPORT void *reallocarray(void *pointer, size_t count, size_t size) {
    return realloc_inline(pointer, saturating_multiply(count, size));
}

/* Like glibc, it rounds an alignment up to a power of two. */
EXPORT void *memalign(size_t alignment, size_t size) {
    if (alignment <= GRANULE)
        return malloc_inline(size);
    if (alignment > SIZE_MAX / 2 + 1) {
        errno = EINVAL;
        return NULL;
    }
    alignment = (size_t)2 << highest_bit(alignment - 1);
    void *block = cached_block(aligned_size(size, alignment));
    return LIKELY(block) ? block : malloc_slowly(size, alignment, false);
}

EXPORT void *aligned_alloc(size_t alignment, size_t size) __attribute__((alias("memalign")));

EXPORT int posix_memalign(void **result, size_t alignment, size_t size) {
    if (alignment < sizeof(void *) || (alignment & (alignment - 1)))
        return EINVAL;
    void *block = cached_block(aligned_size(size, alignment));
    if (UNLIKELY(!block)) {
        int saved_errno = errno;
        block = malloc_slowly(size, alignment, false);
        errno = saved_errno;
    }
    if (block)
        *result = block;
    return block ? 0 : ENOMEM;
}

EXPORT void *valloc(size_t size) {
    return malloc_slowly(size, system_page_size(), false);
}

EXPORT void *pvalloc(size_t size) {
    size_t page = system_page_size();
    return malloc_slowly(max_size(size, align_up(size, page)), page, false);
}

EXPORT void free_sized(void *pointer, size_t size) {
    (void)size;
    free_inline(pointer);
}

EXPORT void free_aligned_sized(void *pointer, size_t alignment, size_t size) {
    (void)alignment, (void)size;
    free_inline(pointer);
}

static NEVER_INLINE size_t usable_size_slowly(void *pointer) {
    struct block block;
    if (heap_contains((uintptr_t)pointer) || !pointer)
        return heap_find_block((uintptr_t)pointer, &block)
                   ? usable_size(&block) - note_of(&block).slack
                   : 0;
    return ((size_t(*)(void *))glibc_function("malloc_usable_size", pointer))(pointer);
}

EXPORT size_t malloc_usable_size(void *pointer) {
    const struct page *page = page_of_small_block(pointer);
    return LIKELY(page && page->free_class && fast_cache->in_use) ? page->slot_size
                                                                  : usable_size_slowly(pointer);
}
