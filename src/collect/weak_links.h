/* Weak links: slots that a cycle sets to NULL when their target dies. A table maps each slot to its
   target, whatever the slot holds. The caller holds the cycle lock. */
#ifndef CGC_COLLECT_WEAK_LINKS_H
#define CGC_COLLECT_WEAK_LINKS_H

#include "collect/address_table.h"

struct weak_links {
    struct address_table table;
    bool has_root_slots; /* some link may lie outside the collected blocks */
    bool has_orphans;    /* in this cycle, some link lies in a block that was not reached */
};

/* Cleared before finalizers are considered, and after. */
extern INTERNAL struct weak_links short_links, long_links;

/* For a slot that is not in the table. False without memory. */
bool weak_links_add(struct weak_links *links, void **slot, const void *target);

/* Around marking, with the world stopped: empties the slots in root memory that point to their own
   targets, and fills them again. */
void weak_links_hide(struct weak_links *links);
void weak_links_restore(struct weak_links *links);

/* After marking: clears and forgets the links to dead targets. */
void weak_links_clear_dead(struct weak_links *links);
/* After that and the last marking: forgets the links that lie in dead blocks. */
void weak_links_forget_orphans(struct weak_links *links);

#endif
