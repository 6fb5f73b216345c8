/* The report that the library prints itself when it cannot run the `cgc` command. */
#ifndef CGC_LEAK_PLAIN_REPORT_H
#define CGC_LEAK_PLAIN_REPORT_H

#include "base/snapshot_format.h"
#include "leak/buffer.h"

/* Prints a whole snapshot with modules and offsets in place of names. Needs the stacks lock. */
enum render_status print_plain_report(const struct buffer *snapshot);

#endif
