/* Tells good calls from bad by the side tables alone, and puts what is freed in quarantine. */
#include "leak/protected_calls.h"

#include <dlfcn.h>
#include <errno.h>
#include <malloc.h>
#include <stdlib.h>
#include <string.h>

#include "alloc/caches.h"
#include "base/log.h"
#include "collect/allocate.h"
#include "collect/quarantine.h"

bool may_be_from_glibc(void) {
    struct mallinfo2 (*glibc_mallinfo)(void) = dlsym(RTLD_NEXT, "mallinfo2");
    struct mallinfo2 heap_of_glibc = glibc_mallinfo ? glibc_mallinfo() : (struct mallinfo2){0};
    return heap_of_glibc.arena || heap_of_glibc.hblkhd;
}

/* The block that starts at `pointer`, whether or not it is in quarantine. */
static bool find_block(void *pointer, struct block *block) {
    return heap_find_block((uintptr_t)pointer, block) && block->start == (uintptr_t)pointer &&
           (block_is_quarantined(block) || !block_is_cached(block));
}

static void free_block(const struct block *block) {
    if (block->span->kind != KIND_MALLOC)
        release(block);
    else if (!quarantine_block(block))
        log_message("double free of %p ignored", (void *)block->start);
}

void protected_free(void *pointer) {
    struct block block;
    if (find_block(pointer, &block))
        free_block(&block);
    else
        log_message("invalid free of %p ignored", pointer);
}

/* A large block never gives up its last pages: there may be pointers into them. */
static bool stays_in_place(const struct block *block, size_t size) {
    if (size <= block->size)
        return size > block->size / 2 || block->size == GRANULE;
    return !block->span->size_class && resize_in_place(block, size, false);
}

void *protected_resize(void *pointer, size_t size) {
    struct block block;
    if (!size || !find_block(pointer, &block)) {
        protected_free(pointer);
        errno = size ? EINVAL : errno;
        return NULL;
    }
    if (block.span->kind != KIND_MALLOC)
        return reallocate(&block, size);
    bool is_freed = block_is_quarantined(&block);
    if (!is_freed && stays_in_place(&block, size))
        return pointer;
    void *moved = size <= LARGEST_SMALL_SIZE ? cache_pop(fast_cache, size) : NULL;
    if (!moved && !(moved = allocate(KIND_MALLOC, size)))
        return size <= block.size && !is_freed ? pointer : NULL;
    memcpy(moved, pointer, min_size(size, block.size));
    free_block(&block);
    return moved;
}
