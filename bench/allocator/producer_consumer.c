/* Passes batches of messages through a bounded queue, from PARAMETER threads that only allocate
   to as many that only free. */
#include "../support/blocks.h"

enum { BATCH = 1024, CAPACITY = 32 };

static struct {
    pthread_mutex_t lock;
    pthread_cond_t has_room, has_batch;
    uint64_t **batches[CAPACITY];
    size_t sent, received;
} queue = {.lock = PTHREAD_MUTEX_INITIALIZER,
           .has_room = PTHREAD_COND_INITIALIZER,
           .has_batch = PTHREAD_COND_INITIALIZER};

static void produce(uint64_t *random) {
    uint64_t **batch = new_slots(BATCH);
    for (size_t i = 0; i < BATCH; i++) {
        size_t size = random_size(random, 32, 3);
        batch[i] = new_block(size, size);
    }
    pthread_mutex_lock(&queue.lock);
    while (queue.sent - queue.received == CAPACITY)
        pthread_cond_wait(&queue.has_room, &queue.lock);
    queue.batches[queue.sent++ % CAPACITY] = batch;
    pthread_mutex_unlock(&queue.lock);
    pthread_cond_signal(&queue.has_batch);
}

static uint64_t consume(void) {
    pthread_mutex_lock(&queue.lock);
    while (queue.sent == queue.received)
        pthread_cond_wait(&queue.has_batch, &queue.lock);
    uint64_t **batch = queue.batches[queue.received++ % CAPACITY];
    pthread_mutex_unlock(&queue.lock);
    pthread_cond_signal(&queue.has_room);
    return release_slots(batch, BATCH);
}

static uint64_t take_part(size_t index) {
    uint64_t random = index, sum = 0;
    for (size_t left = scaled(6000 / parameter(1)); left; left--) {
        if (index % 2)
            sum += consume();
        else
            produce(&random);
    }
    return sum;
}

uint64_t workload(void) {
    return run_threads(2 * parameter(1), take_part);
}
