/* Mark descriptors: the words in which Boehm's interface says where a block's pointers are. */
#ifndef CGC_API_BOEHM_DESCRIPTORS_H
#define CGC_API_BOEHM_DESCRIPTORS_H

#include "api/boehm/layer.h"

/* Marks from the `size` bytes at `object` as `descriptor` says. */
void descriptor_scan(struct marker *marker, void *object, size_t size, GC_word descriptor);
/* At least the words within `part`. A procedure of the program's is called for the object's
   start. */
void descriptor_scan_part(struct marker *marker, struct range object, struct range part,
                          GC_word descriptor);

/* While this thread runs a mark procedure, the marker that called it. */
extern INTERNAL __thread struct marker *calling_marker;

#endif
