/* Makes and unmakes spans. Calls need page_lock, or the world stopped. */
#ifndef CGC_HEAP_SPAN_H
#define CGC_HEAP_SPAN_H

#include "heap/heap.h"

/* Enters pages that were just taken in the block table, with every slot free. */
struct span *span_create(size_t first_page, size_t pages, unsigned kind, size_t size_class,
                         unsigned arena);
/* Writes the span's page entries from number `from` on, after it grew or `guarded` changed. */
void span_describe(const struct span *span, size_t from);
/* Sends every `free` in the span to the slow path, or lets it use the fast one again. */
void span_watch_frees(const struct span *span, bool watch);
/* Until span_describe, a marker that reaches one of the blocks does not look inside. */
void span_stop_tracing(const struct span *span);
/* Gives back the pages of a large block from number `pages` on. */
void span_shorten(struct span *span, size_t pages);
void span_release(struct span *span);

#endif
