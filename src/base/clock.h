/* Time, in nanoseconds on CLOCK_MONOTONIC. */
#ifndef CGC_BASE_CLOCK_H
#define CGC_BASE_CLOCK_H

#include <time.h>

#include "base/basics.h"

enum { NS_PER_US = 1000, NS_PER_MS = 1000000, NS_PER_SECOND = 1000000000 };

uint64_t monotonic_ns(void);
/* Far cheaper, and up to 10 ms ahead. */
uint64_t monotonic_ns_rounded_up(void);

/* A deadline of 0 is none. */
static inline bool deadline_has_passed(uint64_t deadline_ns) {
    return deadline_ns && monotonic_ns() > deadline_ns;
}

static inline uint64_t ns_from_timespec(struct timespec time) {
    return (uint64_t)time.tv_sec * NS_PER_SECOND + (uint64_t)time.tv_nsec;
}

static inline struct timespec timespec_from_ns(uint64_t ns) {
    return (struct timespec){(time_t)(ns / NS_PER_SECOND), (long)(ns % NS_PER_SECOND)};
}

#endif
