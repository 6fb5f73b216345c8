/* Models a server whose connections move between PARAMETER worker threads: each worker replaces
   blocks in one connection, then all pass theirs on, so many blocks are freed by a stranger. */
#include "../support/blocks.h"

enum { TURNS = 800 };

static uint64_t ***connections;
static size_t workers, blocks;
static pthread_barrier_t turn_over;

static uint64_t work(size_t index) {
    uint64_t random = index, sum = 0;
    for (size_t turn = 0; turn < TURNS; turn++) {
        uint64_t **connection = connections[(index + turn) % workers];
        for (size_t left = 2 * blocks; left; left--)
            sum += replace_any(connection, blocks, random_size(&random, 16, 6), &random);
        pthread_barrier_wait(&turn_over);
    }
    return sum;
}

uint64_t workload(void) {
    workers = parameter(4);
    blocks = scaled(16000) / workers + 1;
    connections = checked(malloc(workers * sizeof(void *)));
    for (size_t i = 0; i < workers; i++)
        connections[i] = new_slots(blocks);
    pthread_barrier_init(&turn_over, NULL, (unsigned)workers);
    uint64_t sum = run_threads(workers, work);
    for (size_t i = 0; i < workers; i++)
        sum += release_slots(connections[i], blocks);
    free(connections);
    return sum;
}
