/* The slow search for unusual references to malloc blocks, made before any is condemned. */
#ifndef CGC_COLLECT_RESCUE_H
#define CGC_COLLECT_RESCUE_H

#include "mark/marker.h"

/* These follow the ordinary marking, in this order, and mark whatever else might still be in use.
   The middle two are phases. The last is false if some place could not be searched. */
void rescue_begin(struct marker *marker);
bool rescue_from_blocks(struct marker *marker);
bool rescue_from_roots(struct marker *marker);
bool rescue_end(struct marker *marker);

#endif
