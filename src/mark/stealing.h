/* How markers divide a marking among them. The collecting thread leads, in place 0, and the others
   help. */
#ifndef CGC_MARK_STEALING_H
#define CGC_MARK_STEALING_H

#include "mark/marker.h"

/* A marking that is over after this many bytes is not worth waking anyone for. */
#define WORTH_SHARING KILOBYTES(64)

/* Work that needs no stack to be divided: any marker may run any stretch of the numbers below
   `count`. */
typedef void chore_runner(struct marker *marker, struct range numbers);
struct chores {
    chore_runner *run;
    size_t count;
};

/* Gives a marker its place, one of at most `most`. False when memory is out. */
bool stealing_equip(struct marker *marker, size_t place, size_t most);
/* A helper has come to a place (1) or left it (-1). One call at a time. */
void stealing_count_helper(size_t place, int change);
/* Works for whoever leads. Returns once there has been nothing to do for a long time. */
void stealing_help(struct marker *marker);
/* While alerted, helpers stay awake for a moment when they find no work. */
void stealing_alert(bool is_alerted);
/* Does the chores and empties the stack and the backlog, or works until the deadline, which chores
   do not have. To share, the marker must be equipped. */
void stealing_lead(struct marker *marker, struct chores offered, bool is_shared);
/* In the child of a fork. */
void stealing_forget(void);

#endif
