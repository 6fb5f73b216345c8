/* Serves requests on PARAMETER threads. Each builds a list of headers and a reply, and now and
   then saves them in a session. The total work is the same for any number of threads. */
#include "../support/collected.h"

struct header {
    struct header *next;
    unsigned char *text;
    size_t length;
};

static struct header *parse_request(uint64_t *random) {
    struct header *headers = NULL;
    for (size_t left = 4 + random_below(random, 8); left; left--) {
        struct header *header = new_object(sizeof *header);
        header->length = random_skewed_size(random, 8, 5);
        header->text = memset(new_bytes(header->length), (int)left, header->length);
        header->next = headers;
        headers = header;
    }
    return headers;
}

static uint64_t reply(uint64_t sum, const struct header *headers) {
    struct cell *lines = NULL;
    for (; headers; headers = headers->next)
        lines = cons(headers->length + headers->text[0], lines);
    return fold_list(sum, lines);
}

static uint64_t serve(size_t index) {
    uint64_t random = index, sum = 0;
    size_t threads = parameter(4), count = scaled(16000) / threads + 1;
    struct header **sessions = new_object(count * sizeof(void *));
    for (size_t left = scaled(1200000) / threads; left; left--) {
        struct header *request = parse_request(&random);
        sum = reply(sum, request);
        if (left % 8 == 0) {
            struct header **session = &sessions[random_below(&random, count)];
            sum = reply(sum, *session);
            *session = request;
        }
    }
    return sum;
}

uint64_t workload(void) {
    return run_threads(parameter(4), serve);
}
