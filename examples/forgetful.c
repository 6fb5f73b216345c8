/* An ordinary program that forgets to free a buffer on every request. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

enum { REQUESTS = 200000, REPLY_SIZE = 4000 };

static size_t serve(int request) {
    char *reply = malloc(REPLY_SIZE);
    if (!reply)
        abort();
    memset(reply, ' ', REPLY_SIZE);
    snprintf(reply, REPLY_SIZE, "reply to request %d", request);
    return strlen(reply);
}

int main(void) {
    size_t sent = 0;
    for (int request = 0; request < REQUESTS; request++)
        sent += serve(request);

    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    printf("sent %zu bytes; peak memory %ld MiB\n", sent, usage.ru_maxrss / 1024);
    return 0;
}
