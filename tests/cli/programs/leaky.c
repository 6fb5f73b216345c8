/* Loses 200 bytes in 2 blocks from load(), and a list of three 48-byte nodes. Keeps a list alive
   from the global `registry`. With a number N, N children first do the same. Exits with 3. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

struct node {
    char text[40];
    struct node *next;
};

static void *volatile passing;
static struct {
    long version;
    struct node *volatile first;
} registry;

static inline __attribute__((always_inline)) void read_header(void) {
    passing = malloc(100); /* the line of the leak */
}

static __attribute__((noinline)) void load(void) {
    read_header();
    passing = NULL;
}

static __attribute__((noinline)) struct node *push(struct node *next) {
    struct node *node = malloc(sizeof *node);
    *node = (struct node){"private-contents", next};
    return node;
}

static __attribute__((noinline)) void lose_list(void) {
    passing = NULL;
    for (volatile int i = 0; i < 3; i++)
        passing = push(passing);
    passing = NULL;
}

static __attribute__((noinline)) void remember(void) {
    for (volatile int i = 0; i < 1000; i++)
        registry.first = push(registry.first);
}

int main(int argc, char **argv) {
    long children = argc > 1 ? strtol(argv[1], NULL, 10) : 0;
    while (children > 0 && fork() > 0)
        children--;
    for (volatile int i = 0; i < 2; i++)
        load();
    lose_list();
    remember();
    while (wait(NULL) > 0)
        continue;
    puts("done");
    return chdir("/") == 0 ? 3 : 4;
}
