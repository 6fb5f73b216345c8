/* Extra threads that share the marking. They exist only in a program that uses GC_* blocks and has
   cycles long enough to pay for them, and they end when it has not collected for a while. */
#ifndef CGC_MARK_CREW_H
#define CGC_MARK_CREW_H

#include "mark/stealing.h"

/* Starts the threads if a marking has been long enough to want them. No lock may be held. */
void crew_hire(void);
/* In the child of a fork. */
void crew_forget(void);
/* How many threads mark at once, the collecting one included, when the crew is running. */
size_t crew_size(void);

/* Decides whether this marking is shared, if that is still open, and starts to wake the crew, which
   takes a while. Markings that are narrowed are judged apart. */
void crew_alert(struct marker *marker, bool narrowed);
/* As stealing_lead, with the crew's help if that pays. */
void crew_drain(struct marker *marker, struct chores chores);
/* Learns from a marking that has ended. */
void crew_review(const struct marker *marker);

#endif
