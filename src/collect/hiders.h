/* Recognises the libraries and kernel facilities that hold pointers where no search finds them. */
#ifndef CGC_COLLECT_HIDERS_H
#define CGC_COLLECT_HIDERS_H

#include "os/maps.h"

#define IO_URING_HIDES "io_uring is in use"

/* Why no malloc block may be reclaimed in a process with these mappings, or NULL. */
const char *hider_among(const struct maps *maps);

#endif
