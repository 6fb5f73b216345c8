/* Passes batches of messages along a chain of threads. Each makes a new batch from the one it got,
   and sleeps while it has none. */
#include "../support/collected.h"

enum { STAGES = 4, BATCH = 2000, DEPTH = 8 };

static struct mailbox {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    struct cell *batches[DEPTH];
    size_t sent, received;
} mailboxes[STAGES];

static void send_batch(struct mailbox *box, struct cell *batch) {
    pthread_mutex_lock(&box->lock);
    while (box->sent == box->received + DEPTH)
        pthread_cond_wait(&box->changed, &box->lock);
    box->batches[box->sent++ % DEPTH] = batch;
    pthread_cond_signal(&box->changed);
    pthread_mutex_unlock(&box->lock);
}

static struct cell *receive_batch(struct mailbox *box) {
    pthread_mutex_lock(&box->lock);
    while (box->sent == box->received)
        pthread_cond_wait(&box->changed, &box->lock);
    struct cell *batch = box->batches[box->received++ % DEPTH];
    pthread_cond_signal(&box->changed);
    pthread_mutex_unlock(&box->lock);
    return batch;
}

static uint64_t run_stage(size_t stage) {
    uint64_t sum = 0;
    for (size_t left = scaled(3000); left; left--) {
        struct cell *batch = NULL, *got = stage ? receive_batch(&mailboxes[stage]) : NULL;
        for (size_t i = 0; i < BATCH; i++, got = got ? got->next : NULL)
            batch = cons(got ? 3 * got->value + stage : left + i, batch);
        if (stage + 1 < STAGES)
            send_batch(&mailboxes[stage + 1], batch);
        else
            sum = fold_list(sum, batch);
    }
    return sum;
}

uint64_t workload(void) {
    for (size_t stage = 0; stage < STAGES; stage++) {
        pthread_mutex_init(&mailboxes[stage].lock, NULL);
        pthread_cond_init(&mailboxes[stage].changed, NULL);
    }
    return run_threads(STAGES, run_stage);
}
