/* Blocks whose layout the program describes, so that only their pointer fields are scanned. */
#ifndef GC_TYPED_H
#define GC_TYPED_H

#include "gc.h"

CGC_BEGIN_C

/* Bit n, counted from the low end of the first word, is set if word n may hold a pointer. */
typedef GC_word *GC_bitmap;
#define GC_WORDSZ (8 * sizeof(GC_word))
#define GC_get_bit(bitmap, n) ((bitmap)[(n) / GC_WORDSZ] >> (n) % GC_WORDSZ & 1)
#define GC_set_bit(bitmap, n) ((bitmap)[(n) / GC_WORDSZ] |= (GC_word)1 << (n) % GC_WORDSZ)
#define GC_WORD_OFFSET(type, field) (offsetof(type, field) / sizeof(GC_word))
#define GC_WORD_LEN(type) (sizeof(type) / sizeof(GC_word))
#define GC_BITMAP_SIZE(type) ((GC_WORD_LEN(type) + GC_WORDSZ - 1) / GC_WORDSZ)

typedef GC_word GC_descr;

/* Describes the first `words` words of a type; later ones hold no pointers. Call it once for each
   type: the memory of a long description is never released. */
GC_descr GC_make_descriptor(const GC_word *bitmap, size_t words);

/* A zeroed block, at least as long as its description. It cannot be given to GC_realloc. */
void *GC_malloc_explicitly_typed(size_t size, GC_descr layout) CGC_ALLOCATES;
void *GC_malloc_explicitly_typed_ignore_off_page(size_t size, GC_descr layout) CGC_ALLOCATES;
/* An array of such elements. */
void *GC_calloc_explicitly_typed(size_t count, size_t size, GC_descr layout) GC_ATTR_MALLOC
    GC_ATTR_CALLOC_SIZE(1, 2);

#ifdef GC_DEBUG
#define GC_MALLOC_EXPLICITLY_TYPED(size, layout) ((void)(layout), GC_MALLOC(size))
#define GC_CALLOC_EXPLICITLY_TYPED(count, size, layout) \
    ((void)(layout), GC_MALLOC((count) * (size)))
#else
#define GC_MALLOC_EXPLICITLY_TYPED GC_malloc_explicitly_typed
#define GC_CALLOC_EXPLICITLY_TYPED GC_calloc_explicitly_typed
#endif

CGC_END_C

#endif
