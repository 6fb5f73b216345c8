/* The slow search for unusual references to malloc blocks, made before any is condemned. */
#ifndef CGC_COLLECT_RESCUE_H
#define CGC_COLLECT_RESCUE_H

#include "mark/marker.h"

/* Follows the ordinary marking, and marks whatever else might still be in use. False if some
   place could not be searched. */
bool rescue(struct marker *marker);

#endif
