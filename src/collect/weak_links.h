/* Weak links: slots that a cycle sets to NULL when their target dies. A table maps each slot to its
   target, whatever the slot holds. The caller holds the cycle lock. */
#ifndef CGC_COLLECT_WEAK_LINKS_H
#define CGC_COLLECT_WEAK_LINKS_H

#include "collect/address_table.h"

struct weak_links {
    struct address_table table;
    bool has_root_slots; /* some link may lie outside the collected blocks */
};

/* Cleared before finalizers are considered, and after. */
extern INTERNAL struct weak_links short_links, long_links;

struct address_entry *weak_links_find(struct weak_links *links, void **slot);
/* For a slot that is not in the table. False without memory. */
bool weak_links_add(struct weak_links *links, void **slot, const void *target);
void weak_links_remove(struct weak_links *links, struct address_entry *link);

/* Whether a word outside the collected blocks is a link's slot, and points to its own target. In a
   collected block, the block's kind says whether a slot is scanned. */
bool weak_links_hold(const any_word *word);
/* False if that is true of no word. */
bool weak_links_have_root_slots(void);

/* Phases. Part-way through a long marking, these set aside the links that will outlive it. */
bool weak_links_settle_short(struct marker *marker);
bool weak_links_settle_long(struct marker *marker);
/* After marking: clears the links to dead targets, all in one stop. The program could otherwise
   fetch a dead block through one link when another has been cleared. */
void weak_links_clear_dead(struct weak_links *links, struct marker *marker);
/* Phases, after the last marking: these forget those, and the links that lie in dead blocks. */
bool weak_links_forget_short(struct marker *marker);
bool weak_links_forget_long(struct marker *marker);

#endif
