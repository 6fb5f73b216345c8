/* Extra threads that share the marking. They exist only in a program that uses GC_* blocks and has
   cycles long enough to pay for them, and they end when it has not collected for a while. */
#ifndef CGC_MARK_CREW_H
#define CGC_MARK_CREW_H

#include "mark/marker.h"

/* Starts the threads if a marking has been long enough to want them. No lock may be held. */
void crew_hire(void);
/* In the child of a fork. */
void crew_forget(void);
/* How many threads mark at once, the collecting one included, when the crew is running. */
size_t crew_size(void);
/* How many it has now, besides the collecting one. */
size_t crew_helpers(void);

/* Decides whether this marking is shared, if that is still open, and starts to wake the crew, which
   takes a while. Markings that are narrowed are judged apart. */
void crew_alert(struct marker *marker, bool narrowed);
/* Empties the marker's stack and the backlog, or works until the deadline, with the crew's help
   if there is any. */
void crew_drain(struct marker *marker);
/* Does the chores numbered below `count`, a run at a time, and then the same. There is no
   deadline. */
typedef void chore_runner(struct marker *marker, struct range numbers);
void crew_do_chores(struct marker *marker, chore_runner *run, size_t count);
/* Learns from a marking that has ended. */
void crew_review(const struct marker *marker);

#endif
