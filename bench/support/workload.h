/* What every workload written in C shares: its entry point, its size, random numbers, a checksum
   and threads. A workload is run as `NAME [SCALE [PARAMETER]]`. */
#ifndef BENCH_WORKLOAD_H
#define BENCH_WORKLOAD_H

#include <pthread.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)

/* Does the work. The checksum that it returns depends on neither addresses nor scheduling. */
uint64_t workload(void);

extern double workload_scale;

/* `usual` times the scale, and at least 1. */
static inline size_t scaled(size_t usual) {
    size_t count = (size_t)((double)usual * workload_scale);
    return count ? count : 1;
}

/* The second argument, a number of threads for instance, or `usual` if there is none. */
size_t parameter(size_t usual);

_Noreturn void fail(const char *reason);

static inline void *checked(void *block) {
    if (!block)
        fail("out of memory");
    return block;
}

static inline uint64_t random_next(uint64_t *state) {
    *state += 0x9e3779b97f4a7c15;
    __uint128_t product = (__uint128_t)*state * (*state ^ 0xd1342543de82ef95);
    return (uint64_t)(product >> 64) ^ (uint64_t)product;
}

static inline size_t random_below(uint64_t *state, size_t bound) {
    return (size_t)(((__uint128_t)random_next(state) * bound) >> 64);
}

/* A size from `least` up to `least << doublings`, with every doubling equally likely. */
static inline size_t random_size(uint64_t *state, size_t least, unsigned doublings) {
    size_t base = least << random_below(state, doublings);
    return base + random_below(state, base);
}

/* The same with each doubling half as likely as the one before, as in most programs. */
static inline size_t random_skewed_size(uint64_t *state, size_t least, unsigned doublings) {
    size_t base = least << __builtin_ctzll(random_next(state) | 1ULL << (doublings - 1));
    return base + random_below(state, base);
}

static inline uint64_t fold(uint64_t sum, uint64_t value) {
    return (sum << 7 | sum >> 57) + value;
}

/* Writes to every page of a buffer, so that all of it is resident. */
static inline void touch_pages(unsigned char *buffer, size_t size, unsigned char value) {
    for (size_t at = 0; at < size; at += 4 * KIB)
        buffer[at] = value;
    buffer[size - 1] = value;
}

struct task {
    pthread_t thread;
    uint64_t (*body)(size_t index);
    size_t index;
    uint64_t checksum;
};

static inline void *run_task(void *argument) {
    struct task *task = argument;
    task->checksum = task->body(task->index);
    return NULL;
}

/* Runs `body` on `count` threads and adds up their checksums. It is inline so that gc.h, where
   it was included first, can substitute its own thread calls. */
static inline uint64_t run_threads(size_t count, uint64_t (*body)(size_t index)) {
    struct task tasks[count];
    for (size_t i = 0; i < count; i++) {
        tasks[i] = (struct task){.body = body, .index = i};
        if (pthread_create(&tasks[i].thread, NULL, run_task, &tasks[i]))
            fail("cannot start a thread");
    }
    uint64_t sum = 0;
    for (size_t i = 0; i < count; i++) {
        pthread_join(tasks[i].thread, NULL);
        sum += tasks[i].checksum;
    }
    return sum;
}

#endif
