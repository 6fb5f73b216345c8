/* Sorts the blocks of a marked heap into live, directly lost and indirectly lost. */
#ifndef CGC_LEAK_CLASSIFY_H
#define CGC_LEAK_CLASSIFY_H

#include "leak/tally.h"

/* Adds every tracked block to the tally. False without memory. */
bool classify_blocks(struct tally *tally);

#endif
