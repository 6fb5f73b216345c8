/* Starts the collector before a collector workload runs. With BENCH_MARK_THREADS set it also
   starts Boehm's parallel markers, which otherwise wait for the program's first thread. */
#include "collected.h"

#pragma weak GC_start_mark_threads

__attribute__((constructor)) static void start_collector(void) {
    GC_INIT();
    if (getenv("BENCH_MARK_THREADS"))
        GC_start_mark_threads();
}
