/* Publishes a cycle's result. */
#ifndef CGC_COLLECT_SWEEP_H
#define CGC_COLLECT_SWEEP_H

#include "heap/heap.h"

/* Frees the pool's unreached blocks. Only bitmaps change: the slots themselves are found and
   zeroed later, as allocation wants them. The world is stopped. */
void sweep(enum pool pool);
/* With `rests_full_spans`, a span that is left nearly full is not allocated from. */
void sweep_span(struct span *span, bool rests_full_spans);

/* The size of the pool's unreached blocks. */
size_t unreached_bytes(enum pool pool);
size_t span_unreached_bytes(const struct span *span);

#endif
