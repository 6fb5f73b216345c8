/* From words that point into the heap to marks, and to work on the marker's stack. */
#ifndef CGC_MARK_CLAIM_H
#define CGC_MARK_CLAIM_H

#include "mark/marker.h"
#include "mark/worklist.h"

/* A stack this short, of blocks this small, is being fed by lists. */
enum { NARROW_STACK = 4, NARROW_BYTES = 128, CHAIN_BYTES = 16 * BATCH_BYTES };

/* Marks and queues the blocks that the first `count` of marker->targets point into. With
   `displaced` the pointer rules apply. */
void claim_candidates(struct marker *marker, size_t count, bool displaced);
/* The same where no other marker can be writing their marks. The stack has room. */
void claim_unshared(struct marker *marker, size_t count, bool displaced);
/* The same for one word, under the rules of the search. The stack has room. */
void claim_word(struct marker *marker, uintptr_t word);
/* Scans small blocks one at a time, for a while or until there is enough for a batch. The top one
   is plain and small. */
void follow_chain(struct marker *marker);

#endif
