/* The counters of Boehm's interface that move with each cycle. Both calls need cycle_lock. */
#ifndef CGC_API_BOEHM_STATISTICS_H
#define CGC_API_BOEHM_STATISTICS_H

#include <stdint.h>

void statistics_start_cycle(void);
void statistics_end_cycle(uint64_t duration_ns);

#endif
