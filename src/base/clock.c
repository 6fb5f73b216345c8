/* Reads the clocks. */
#include "base/clock.h"

static uint64_t read_clock(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return ns_from_timespec(now);
}

uint64_t monotonic_ns(void) {
    return read_clock(CLOCK_MONOTONIC);
}

uint64_t monotonic_ns_rounded_up(void) {
    enum { LONGEST_TICK_NS = 10 * NS_PER_MS };
    return read_clock(CLOCK_MONOTONIC_COARSE) + LONGEST_TICK_NS;
}
