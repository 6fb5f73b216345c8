/* Reads blocks in address order, for a marking in which much of the heap is a root. */
#ifndef CGC_MARK_STREAM_H
#define CGC_MARK_STREAM_H

#include "mark/marker.h"

/* Whether the slots whose bits are set may be read this way, and are many enough to gain by it. */
bool stream_suits(const struct marker *marker, const struct span *span, const uint64_t *bits);
/* Marks from every word of the slots whose bits are set, now or in a later call. The span is plain
   memory, and the marker skips no weak slots. */
void stream_slots(struct marker *marker, const struct span *span, const uint64_t *bits);
/* Reads what is left. It comes before the program runs again. */
void stream_flush(struct marker *marker);

#endif
