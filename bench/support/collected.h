/* What the collector workloads share: Boehm's own header, and allocation that is checked. */
#ifndef BENCH_COLLECTED_H
#define BENCH_COLLECTED_H

#define GC_THREADS
#include <gc.h>

#include "workload.h"

static inline void *new_object(size_t size) {
    return checked(GC_MALLOC(size));
}

static inline void *new_bytes(size_t size) {
    return checked(GC_MALLOC_ATOMIC(size));
}

struct cell {
    struct cell *next;
    uint64_t value;
};

static inline struct cell *cons(uint64_t value, struct cell *next) {
    struct cell *cell = new_object(sizeof *cell);
    cell->next = next;
    cell->value = value;
    return cell;
}

static inline uint64_t fold_list(uint64_t sum, const struct cell *list) {
    for (; list; list = list->next)
        sum = fold(sum, list->value);
    return sum;
}

#endif
