/* What grew between two reports. */
#ifndef CGC_CLI_COMPARE_H
#define CGC_CLI_COMPARE_H

#include "cli/report.h"

/* The sites that hold more bytes in `later`, each with its growth and its later path. */
struct report compare_reports(const struct report *earlier, const struct report *later);

#endif
