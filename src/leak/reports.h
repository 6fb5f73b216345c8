/* The occasions for a report: the end of the process, a call by the program, a request from
   outside. One report is made at a time. */
#ifndef CGC_LEAK_REPORTS_H
#define CGC_LEAK_REPORTS_H

#include <stdint.h>

#include "base/snapshot_format.h"

/* Prints one bad call of protect mode. */
void report_fault(const struct snapshot_group *fault);

/* In these, `sp` is the stack pointer of the program's innermost frame. */

/* 1 if anything is lost that is not suppressed, else 0; -1 if there could be no report. */
int report_now(enum snapshot_reason reason, uintptr_t sp);
/* 1 if the block is alive, else 0; -1 if there could be no report. */
int report_one_block(uintptr_t address, uintptr_t sp);
/* Makes the final report unless it has been made. Does not return if there are leaks and the user
   has chosen an exit status for that. */
void report_finally(enum snapshot_reason reason, uintptr_t sp);

#endif
