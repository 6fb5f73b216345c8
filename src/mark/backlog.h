/* Work that is on no marker's stack: what did not fit there, and what was left at a deadline. Any
   marker may add to it or take from it. */
#ifndef CGC_MARK_BACKLOG_H
#define CGC_MARK_BACKLOG_H

#include "mark/worklist.h"

/* Moves the bottom `count` pieces of the marker's stack. With no memory for them they are dropped,
   and the marker has overflowed. */
void backlog_put(struct marker *marker, size_t count);
/* Leaves room on the stack for `count` more, which is at most a quarter of it. */
static inline void backlog_make_room(struct marker *marker, size_t count) {
    if (UNLIKELY(marker->work.count + count + FILTER_SLACK >= STACK_PIECES))
        backlog_put(marker, marker->work.count / 2);
}
/* Refills an empty stack. False if there was nothing. */
bool backlog_take(struct marker *marker);
bool backlog_is_empty(void);

/* These two need the other markers idle. Says that the program has run since the work was put in,
   and may have freed or protected the blocks. */
void backlog_note_stale(void);
void backlog_clear(void);

#endif
