/* What Boehm's interface knows about a kind beyond the core's table, whose numbers it shares. */
#ifndef CGC_API_BOEHM_KINDS_H
#define CGC_API_BOEHM_KINDS_H

#include "api/boehm/layer.h"
#include "cgc/gc/gc_disclaim.h"

struct boehm_kind {
    GC_word descriptor;
    bool adds_size;
    bool disclaim_keeps_contents;
    GC_disclaim_proc disclaim;
    GC_describe_type_fn describe;
};

extern INTERNAL struct boehm_kind boehm_kinds[KIND_LIMIT];

/* Scans every word, and is true, unless the cycle is over GC_* blocks. Layouts tell only of
   pointers to those, and other cycles scan dead blocks too, which mark procedures do not expect. */
bool scanned_whole(struct marker *marker, uintptr_t block, size_t size);

/* Aborts unless the program may use this kind. */
unsigned checked_kind(int number);
/* The kind for pointer-free blocks that are handed out in lists. */
unsigned listed_atomic_kind(void);
/* Names the block's type in GC_TYPE_DESCR_LEN bytes. */
void describe_type(void *block, char *name);

#endif
