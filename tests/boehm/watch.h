/* Blocks with a predicted fate, and the check that a collection agrees. It needs nothing but
   Boehm's interface, so it works on either collector. */
#ifndef BOEHM_WATCH_H
#define BOEHM_WATCH_H

/* Existing programs use the variables that Debian's headers deprecate. */
#undef GC_ATTR_DEPRECATED
#define GC_ATTR_DEPRECATED
#define GC_THREADS
#define GC_NO_THREAD_REDIRECTS
#include <gc/gc.h>

#include "support/check.h"
#include "support/memory.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Tests use blocks in groups, since a stale pointer may keep a few of them alive. */
enum { GROUP = 100, STRAGGLERS = 4, WATCHED_SIZE = 48 };

#define CHECK_MOST(count) CHECK_GE(count, GROUP - STRAGGLERS)
#define FOR_GROUP(index) for (size_t index = 0; (index) < GROUP; (index)++)

/* A block that the test will keep reachable, and one that it will not. */
void *block_to_keep(void);
void *block_to_lose(void);

/* Runs `setup` in frames that are dead afterwards. */
void set_up(void (*setup)(void));
void collect(void);
/* Collects, then checks that every kept block is intact, and that the lost ones and a group of
   unreferenced twins are gone. */
void check_fates(void);

/* A finalizer that adds one to the size_t that is its data. */
void count_call(void *block, void *counter);
/* Allocates `bytes` of small garbage. */
void churn(size_t bytes);

#ifdef __cplusplus
}
#endif

#endif
