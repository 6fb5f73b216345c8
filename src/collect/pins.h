/* Finds the movable objects that must stay where they are, because something other than a declared
   slot may point to them. */
#ifndef CGC_COLLECT_PINS_H
#define CGC_COLLECT_PINS_H

#include "mark/marker.h"

/* Marks the blocks whose addresses are kept where the root finder does not look. */
typedef void pin_source(struct marker *marker);

/* Follows a finished marking, and leaves its result as it was. `loose` is zero and has an entry for
   each page; a movable span's gets its live objects that nothing pins. False if some root could not
   be read. */
bool pins_find(struct marker *marker, pin_source *more, slot_bits *loose);

#endif
