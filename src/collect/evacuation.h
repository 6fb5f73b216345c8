/* Moves the live objects out of sparse spans, so that the sweep can release those. */
#ifndef CGC_COLLECT_EVACUATION_H
#define CGC_COLLECT_EVACUATION_H

#include "collect/pins.h"

enum evacuation {
    EVACUATE_IF_IT_PAYS,
    EVACUATE_TO_PACK,    /* into as few spans as the pins allow */
    EVACUATE_EVERYTHING, /* into new spans */
};

/* Comes between all marking and the sweep, with the world stopped throughout. An object that has
   moved is left unreached, and its copy is not. Without memory, or with a root that cannot be read,
   nothing moves. Returns the bytes moved. */
size_t evacuate(struct marker *marker, enum evacuation aim, pin_source *more_pins);

#endif
