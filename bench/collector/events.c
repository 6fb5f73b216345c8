/* Runs a discrete-event simulation on a pairing heap. Events wait for random times, so they die
   in no order and leave every part of the heap partly full. */
#include "../support/collected.h"

struct event {
    struct event *child, *sibling;
    uint64_t time;
    struct cell *history;
    unsigned char *payload;
};

static struct event *meld(struct event *first, struct event *second) {
    if (!first || !second)
        return first ? first : second;
    struct event *early = first->time <= second->time ? first : second;
    struct event *late = early == first ? second : first;
    late->sibling = early->child;
    early->child = late;
    return early;
}

static struct event *detach(struct event **list) {
    struct event *event = *list;
    if (event) {
        *list = event->sibling;
        event->sibling = NULL;
    }
    return event;
}

static struct event *without_first(struct event *queue) {
    struct event *pairs = NULL, *rest = NULL;
    while (queue->child) {
        struct event *first = detach(&queue->child);
        struct event *pair = meld(first, detach(&queue->child));
        pair->sibling = pairs;
        pairs = pair;
    }
    while (pairs)
        rest = meld(rest, detach(&pairs));
    return rest;
}

static struct event *schedule(uint64_t now, struct cell *history, uint64_t *random) {
    struct event *event = new_object(sizeof *event);
    size_t size = random_size(random, 16, 4);
    event->time = now + random_size(random, 16, 16);
    event->history = cons(now, random_below(random, 4) ? history : NULL);
    event->payload = memset(new_bytes(size), (int)size, size);
    return event;
}

uint64_t workload(void) {
    uint64_t random = 10, sum = 0;
    struct event *queue = NULL;
    for (size_t left = scaled(30000); left; left--)
        queue = meld(queue, schedule(0, NULL, &random));
    for (size_t left = scaled(1500000); left; left--) {
        struct event *due = queue;
        sum = fold_list(sum + due->payload[0], due->history);
        queue = meld(without_first(due), schedule(due->time, due->history, &random));
    }
    return sum;
}
