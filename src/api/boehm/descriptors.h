/* Mark descriptors: the words in which Boehm's interface says where a block's pointers are. */
#ifndef CGC_API_BOEHM_DESCRIPTORS_H
#define CGC_API_BOEHM_DESCRIPTORS_H

#include "api/boehm/layer.h"

/* Marks from the `size` bytes at `object` as `descriptor` says. */
void descriptor_scan(struct marker *marker, void *object, size_t size, GC_word descriptor);

#endif
