/* Live data that takes several slices to mark. */
#ifndef PAUSES_BALLAST_H
#define PAUSES_BALLAST_H

#include "core/blocks.h"

/* Keeps a list alive, and returns a zeroed block of `size` bytes that only its last link points to:
   a marker comes to it late. */
hidden_pointer add_ballast(void *(*allocate)(size_t), size_t links, size_t size);
/* No other block in these tests has the size of a twin. */
enum { TWIN_SIZE = 1500 };
/* False also if the twin's page has since been given to blocks of another size. */
bool twin_is_kept(hidden_pointer twin);
/* Skips the case where the kernel cannot track writes. */
void require_tracking(void);
/* From now on a call of userfaultfd gets this seccomp verdict, where a filter can be set. */
void filter_userfaultfd(unsigned verdict);

#endif
