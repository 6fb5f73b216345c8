/* Live data that takes several slices to mark. */
#ifndef PAUSES_BALLAST_H
#define PAUSES_BALLAST_H

#include "core/blocks.h"

/* Keeps a list alive, and returns a zeroed block of `size` bytes that only its last link points to:
   a marker comes to it late. */
hidden_pointer add_ballast(void *(*allocate)(size_t), size_t links, size_t size);
/* Skips the case where the kernel cannot track writes. */
void require_tracking(void);

#endif
