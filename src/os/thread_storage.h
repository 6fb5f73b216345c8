/* The per-thread memory that glibc takes from malloc: the thread-local variables of libraries that
   came from dlopen, and the values of pthread keys after the first 32. */
#ifndef CGC_OS_THREAD_STORAGE_H
#define CGC_OS_THREAD_STORAGE_H

#include "os/maps.h"

/* Visits that of a stopped thread. An end of 0 means the whole malloc block at that start. A thread
   may have stopped while freeing one, so the ranges are not sure to be mapped. */
void thread_storage_visit(const struct maps *maps, uintptr_t descriptor, range_visitor *visit,
                          void *context);
/* The size of a block from a malloc other than ours; 0 if it is no longer mapped. */
size_t foreign_block_size(const struct maps *maps, uintptr_t block);

#endif
