/* Holds blocks in many ways, and asks why they are alive. */
#include <cgc.h>
#include <pthread.h>
#include <semaphore.h>
#include <unistd.h>

#include "leak/scenarios.h"

static void *volatile registry, *volatile detour;
static _Thread_local void *volatile per_thread;
static sem_t started;

OWN_FRAME static void **new_table(void) {
    return leaf(800);
}

OWN_FRAME static void **new_node(void *next) {
    return parent_of(next, 32);
}

OWN_FRAME static void *new_payload(size_t size) {
    return leaf(size);
}

static void *hold_on_stack(void *result) {
    pthread_setname_np(pthread_self(), "holder");
    void *volatile held = new_payload(7000);
    sem_post(&started);
    pause();
    free(held);
    return result;
}

/* registry -> table -> three nodes -> payload, and a longer way round from detour. */
static void *build(void) {
    void *payload = new_payload(9000), *chain = payload;
    for (volatile int i = 0; i < 10; i++) {
        chain = new_node(chain);
        if (i == 2) {
            void **table = new_table();
            table[5] = chain;
            registry = table;
        }
    }
    detour = chain;
    return payload;
}

static void sites(void) {
    pthread_t thread;
    REQUIRE(pthread_create(&thread, NULL, hold_on_stack, NULL) == 0);
    sem_wait(&started);
    per_thread = new_payload(8000);
    build();
}

static void report_now(void) {
    void *volatile held = new_payload(6000);
    printf("%d", cgc_report_leaks());
    lose_bytes(50);
    printf(" %d\n", cgc_report_leaks());
    free(held);
}

static void one_block(void) {
    printf("%d\n", cgc_why_alive((char *)build() + 100));
}

static void collected_block(void) {
    void **holder = new_table(), **collected = GC_malloc(100);
    holder[2] = collected;
    collected[1] = GC_malloc_atomic(3000);
    registry = holder;
    printf("%d\n", cgc_why_alive(collected[1]));
}

static void only_the_caller(void) {
    void *volatile held = new_payload(6000);
    printf("%d", cgc_why_alive(held));
    free(held);
    printf(" %d\n", cgc_why_alive((void *)&registry));
}

static void through_a_collected_block(void) {
    void **collected = GC_malloc_atomic(64);
    collected[3] = new_payload(5000);
    registry = collected;
    lose_bytes(50);
}

SCENARIOS(SCENARIO(sites), SCENARIO(report_now), SCENARIO(one_block), SCENARIO(collected_block),
          SCENARIO(only_the_caller), SCENARIO(through_a_collected_block))
