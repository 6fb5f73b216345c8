/* Reads blocks in address order, for a marking in which much of the heap is a root. */
#ifndef CGC_MARK_STREAM_H
#define CGC_MARK_STREAM_H

#include "mark/marker.h"

/* The slots to read, as one word of a span's bitmaps. Any marker may ask. */
typedef uint64_t slot_chooser(const struct span *span, size_t word);

/* Whether `count` slots of a span may be read this way, and are many enough to gain by it. */
bool stream_suits(const struct marker *marker, const struct span *span, size_t count);
/* Marks from every word of the chosen slots, now or in a later call. The span is plain memory, the
   marker skips no weak slots, and the chooser is the same until the flush. */
void stream_slots(struct marker *marker, const struct span *span, slot_chooser *choose);
/* Reads what is left, and may drain the marker. It comes before the program runs again. */
void stream_flush(struct marker *marker);

#endif
