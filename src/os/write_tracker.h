/* Has the kernel note which pages are written: userfaultfd's asynchronous write protection, which
   no signal or system call can tell is there. A page that is not protected counts as written, so
   losing the protection loses nothing. One caller at a time; `pagemap` is this process's own. */
#ifndef CGC_OS_WRITE_TRACKER_H
#define CGC_OS_WRITE_TRACKER_H

#include "os/maps.h"

/* Opens the tracker unless it is open still. Returns NULL, or why writes cannot be tracked. */
const char *tracker_prepare(int pagemap);
bool tracker_is_open(void);
/* Ends all protection. In the child of a fork, only lets go of the parent's tracker. */
void tracker_close(void);
/* Makes a mapping one whose pages can be protected. False if it cannot be. */
bool tracker_adopt(int pagemap, const struct mapping *mapping);
bool tracker_holds(int pagemap, const struct mapping *mapping);
bool tracker_protect(uintptr_t start, uintptr_t end);
bool tracker_unprotect(uintptr_t start, uintptr_t end);

enum page_query {
    PAGES_IN_USE,
    PAGES_PROTECTED,
    /* These two protect what they find. The first is faster, but also finds untouched pages. */
    PAGES_WRITTEN,
    PAGES_WRITTEN_IN_USE,
};

struct page_batch {
    size_t count;
    struct range runs[256];
};

/* Finds up to `most` pages, or with 0 any number, from the start of `rest`, which is moved past
   them. False on failure. */
bool pages_find(int pagemap, enum page_query query, struct range *rest, size_t most,
                struct page_batch *found);

#endif
