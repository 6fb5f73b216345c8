/* An atomic write costs more than the rest of marking a block, and so does a bitmap that moves
   between processors. So while markers work together each has a territory, a scattered share of the
   spans, and marks there with plain stores under that territory's lock. Words that point elsewhere
   are posted to the marker that they belong to. If that marker is idle or behind, the
   sender takes its lock and marks them itself. */
#ifndef CGC_MARK_TERRITORY_H
#define CGC_MARK_TERRITORY_H

#include "base/lock.h"
#include "mark/worklist.h"

/* Before the markers start, and with 0 once they have ended. Every territory is then closed, empty
   and unlocked, so a fork, which waits for the cycle, has nothing to put right. */
void territories_divide(size_t count);

/* Guards the marks of the span that starts at a page; NULL unless the heap is divided. No other
   lock may be taken while it is held. */
struct lock *territory_lock_of(size_t first_page);
/* Marks or unmarks a block from anywhere. False if that changed nothing. */
bool territory_set_mark(const struct block *block, bool is_marked);

/* Marks from the first `count` of marker->targets, or passes them on, and takes in some post. The
   search's pointer rules apply. */
void territory_route(struct marker *marker, size_t count);
/* The same for one word, some time later. */
void territory_route_word(struct marker *marker, uintptr_t word);
/* Gives a marker its territory, one of at most `most`. False when memory is out. */
bool territory_assign(struct marker *marker, size_t home, size_t most);
/* The marker shares marks from now on, and others may post to it. */
void territory_open(struct marker *marker);
/* Passes on every word that the marker holds, and takes in all its post. */
void territory_exchange(struct marker *marker);
/* The same if it is open, after which it shares no more. Both may leave work on the stack. */
void territory_close(struct marker *marker);

#endif
