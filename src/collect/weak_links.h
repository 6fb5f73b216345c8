/* Weak links: slots that a cycle sets to NULL when their target dies. A table maps each slot to its
   target, whatever the slot holds. The caller holds the cycle lock. */
#ifndef CGC_COLLECT_WEAK_LINKS_H
#define CGC_COLLECT_WEAK_LINKS_H

#include "collect/address_table.h"

struct weak_links {
    struct address_table before_finalizers, after_finalizers;
};

extern INTERNAL struct weak_links weak_links;

/* Around marking, with the world stopped: empties the slots in root memory that point to their own
   targets, and fills them again. */
void weak_links_hide(struct address_table *links);
void weak_links_restore(struct address_table *links);

/* After marking: clears and forgets the links to dead targets. */
void weak_links_clear_dead(struct address_table *links);
/* After the last marking: forgets the links that lie in dead blocks. */
void weak_links_forget_orphans(struct address_table *links);

#endif
