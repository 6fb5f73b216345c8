/* Turns a source file's malloc calls into debugging GC_* calls, for GC_set_find_leak. `cgc leaks`
   finds the same leaks, with whole stacks, and needs no recompiling. */
#ifndef GC_LEAK_DETECTOR_H
#define GC_LEAK_DETECTOR_H

#ifndef GC_DEBUG
#define GC_DEBUG
#endif
#include "gc.h"

/* These must declare the real functions before the names are taken. */
#include <stdlib.h>
#include <string.h>

/* A product too large for size_t becomes a request that fails. */
static __inline__ size_t cgc_array_size(size_t count, size_t size) {
    size_t total;
    return __builtin_mul_overflow(count, size, &total) ? (size_t)-1 / 2 : total;
}

#undef strdup
#undef strndup
#define malloc(size) GC_MALLOC(size)
#define calloc(count, size) GC_MALLOC(cgc_array_size(count, size))
#define realloc(block, size) GC_REALLOC(block, size)
#define free(block) GC_FREE(block)
#define strdup(text) GC_STRDUP(text)
#define strndup(text, limit) GC_STRNDUP(text, limit)
#define memalign(alignment, size) GC_memalign(alignment, size)
#define posix_memalign(result, alignment, size) GC_posix_memalign(result, alignment, size)

#ifndef CHECK_LEAKS
#define CHECK_LEAKS() GC_gcollect()
#endif

#endif
