/* Memory for the library's own records. It is never scanned, so it may hold block addresses, and
   it can be had with the world stopped. */
#ifndef CGC_OS_META_H
#define CGC_OS_META_H

#include "base/lock.h"

/* The innermost lock. */
extern INTERNAL struct lock meta_lock;

/* Zeroed and aligned to a cache line; NULL when memory is out. */
void *meta_alloc(size_t size);
/* `size` is the one that was asked for. NULL is ignored. */
void meta_free(void *memory, size_t size);

/* NULL when memory is out. */
char *meta_copy_text(const char *text);

/* A growing array. Zero is an empty one. */
struct meta_array {
    void *items;
    size_t count, capacity;
};

/* Makes room for `count` items in all. */
bool meta_array_reserve(struct meta_array *array, size_t item_size, size_t count);
/* Adds an item for the caller to fill; NULL when memory is out. */
void *meta_array_append(struct meta_array *array, size_t item_size);
void meta_array_free(struct meta_array *array, size_t item_size);

#endif
