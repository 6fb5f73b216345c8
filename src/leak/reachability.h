/* Decides which malloc blocks the program can still reach. It is stricter than a cycle that
   reclaims them: here a doubtful pointer hides a leak, and nothing is harmed by a wrong verdict. */
#ifndef CGC_LEAK_REACHABILITY_H
#define CGC_LEAK_REACHABILITY_H

#include "leak/paths.h"
#include "mark/marker.h"

/* Marks all that is alive. False if data that waits in the kernel could not be read. */
bool mark_live_blocks(struct marker *marker);
/* Appends a struct root_word for each root that points into the heap. Needs the roots open. */
void list_root_words(struct buffer *words);

#endif
