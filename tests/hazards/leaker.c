/* An ordinary program, not linked with the collector: `leaker MIB` loses that much in two threads
   while it keeps a list. It checks the list, then prints its peak resident MiB. */
#include "support/check.h"
#include "support/memory.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

struct node {
    struct node *next;
    char text[1000];
};

static void *lose(void *bytes) {
    struct node *kept = NULL;
    for (size_t i = 0; i < *(size_t *)bytes / sizeof *kept; i++) {
        struct node *node = malloc(sizeof *node);
        CHECK(node);
        memset(node->text, 'x', sizeof node->text);
        node->next = i % 500 ? NULL : kept;
        kept = i % 500 ? kept : node;
    }
    while (kept) {
        struct node *node = kept;
        CHECK(is_filled(node->text, 'x', sizeof node->text));
        kept = node->next;
        free(node);
    }
    return NULL;
}

int main(int count, char **arguments) {
    CHECK_EQ(count, 2);
    size_t share = strtoul(arguments[1], NULL, 10) * MIB / 2;
    pthread_t thread;
    CHECK_EQ(pthread_create(&thread, NULL, lose, &share), 0);
    lose(&share);
    pthread_join(thread, NULL);
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    printf("peak MiB: %ld\n", usage.ru_maxrss / 1024);
    return 0;
}
