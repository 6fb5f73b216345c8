/* For a cycle that runs in slices: what the program has written since it was last looked at. A pass
   goes through the heap and the large roots. It stops at a deadline, and the next slice takes it up
   there. Everything here needs the world stopped. */
#ifndef CGC_WORLD_CHANGES_H
#define CGC_WORLD_CHANGES_H

#include "os/pagemap.h"

/* Starts a slice. Returns NULL, or why writes cannot be tracked; then every page counts as written
   and there is no deadline. */
const char *changes_open(struct page_reader *reader, uint64_t deadline_ns);
void changes_drop_deadline(void);
void changes_close(void);
/* Until this is called, a pass visits every page that is in use. */
void changes_track(void);
/* Ends the tracking, so that writing is fast again, except on the heap's pages for which `stays`,
   if given, is true. False if the deadline came first. */
bool changes_release(const struct maps *maps, bool (*stays)(size_t page));
/* Ends it at once, for a cycle that is given up. The world need not be stopped. */
void changes_forget(void);

/* True if the pass starts from its beginning. */
bool changes_start_pass(void);
/* True if it has met the deadline, and will go on in the next slice. */
bool changes_are_cut_short(void);
/* True if it came to its end. */
bool changes_end_pass(void);

struct change_visitor {
    range_visitor *visit;
    void (*between)(void *context); /* unless NULL, called after each batch of pages */
    void *context;
    bool is_quick; /* it does not read the pages */
};

/* These visit what is due in this pass, and a word on each side of it: all, outside a slice. */
void changes_visit(const struct mapping *mapping, uintptr_t start, uintptr_t end,
                   const struct change_visitor *visitor);
void changes_visit_heap(const struct maps *maps, const struct change_visitor *visitor);

#endif
