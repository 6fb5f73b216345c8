/* Commits the error that its argument names, shows that the heap still works, and prints
 * "survived". */
#include <errno.h>
#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#if __has_attribute(noipa)
#define NAMED __attribute__((noipa))
#else
#define NAMED __attribute__((noinline))
#endif
#define REQUIRE(condition) ((condition) ? (void)0 : abort())

enum { SIZE = 100, LARGE = 1 << 20, THREADS = 4, ROUNDS = 1000 };

static struct session {
    long number;
    char *volatile buffer;
} *volatile current_session;

static char *volatile calls; /* written after a call, so that it is no tail call */

static NAMED char *make(size_t size) {
    char *block = calloc(1, size);
    calls = NULL;
    return block;
}

static NAMED void drop(void *block) {
    free(block);
    calls = NULL;
}

static NAMED void drop_wrongly(void *block) {
    errno = EDOM;
    free(block);
    REQUIRE(errno == EDOM);
}

static NAMED void double_free(void) {
    for (size_t size = 1; size <= (size_t)LARGE * 4; size *= 4) {
        char *block = make(size);
        drop(block);
        memset(block, 0x55, size);
        malloc_trim(0);
        drop_wrongly(block);
    }
}

static NAMED void invalid_free(void) {
    static char global[SIZE];
    char local[SIZE], *block = make(SIZE), *large = make(LARGE);
    char *wrong[] = {
        global,        local,     block + 1,        block + 16,
        large + 16384, (char *)8, make(3000) + 3072 /* a slot that was never handed out */};
    for (size_t i = 0; i < sizeof wrong / sizeof *wrong; i++)
        drop_wrongly(wrong[i]);
    drop(block);
    drop(large);
}

static NAMED void bad_realloc(void) {
    char *block = make(SIZE);
    block[0] = 'a';
    char *volatile inside = block + 1;
    REQUIRE(!realloc(inside, SIZE) && errno == EINVAL);
    drop(block);
    char *moved = realloc(block, SIZE);
    REQUIRE(moved && moved[0] == 'a');
    drop(moved);
}

static NAMED void write_after_free(void) {
    char *small = make(SIZE), *large = make(LARGE), *only_read = make(SIZE);
    drop(small);
    drop(large);
    drop(only_read);
    small[SIZE - 1] = only_read[0] ? 2 : 1;
    malloc_trim(0);
    large[LARGE / 2] = 1;
}

static NAMED void dangling(void) {
    current_session = (struct session *)make(sizeof *current_session);
    current_session->buffer = make(SIZE);
    drop(current_session->buffer);
    malloc_trim(0);
}

static NAMED void waiting(void) {
    dangling();
    REQUIRE(puts("ready") >= 0 && fflush(stdout) == 0 && getchar() == EOF);
}

static char *contested[ROUNDS];

static void *drop_all(void *unused) {
    for (int i = 0; i < ROUNDS; i++)
        drop(contested[i]);
    return unused;
}

static NAMED void racing_frees(void) {
    pthread_t threads[THREADS];
    for (int i = 0; i < ROUNDS; i++)
        contested[i] = make(SIZE);
    for (int i = 0; i < THREADS; i++)
        REQUIRE(pthread_create(&threads[i], NULL, drop_all, NULL) == 0);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
}

static NAMED void crash(void) {
    drop_wrongly((char *)8);
    raise(SIGKILL);
}

static NAMED void forking(void) {
    drop_wrongly((char *)8);
    if (fork() == 0)
        exit(0);
    wait(NULL);
}

static NAMED void nothing(void) {
    char *block = NULL;
    for (size_t size = 1; size < 40 * (size_t)LARGE; size += size / 2 + 1)
        block = memset(realloc(block, size), 1, size);
    for (size_t size = 20 * (size_t)LARGE; size; size = size * 5 / 8)
        REQUIRE(malloc_usable_size(block = realloc(block, size)) >= size && block[size - 1] == 1);
    drop(block);
}

static void check_that_blocks_are_distinct(void) {
    static int *blocks[ROUNDS];
    for (int i = 0; i < ROUNDS; i++)
        *(blocks[i] = (int *)make(i % 2 ? SIZE : 3000)) = i;
    for (int i = 0; i < ROUNDS; i++)
        REQUIRE(*blocks[i] == i);
}

int main(int count, char **arguments) {
#define ERROR(name) \
    { #name, name }
    static const struct {
        const char *name;
        void (*commit)(void);
    } errors[] = {
        ERROR(double_free), ERROR(invalid_free), ERROR(bad_realloc), ERROR(write_after_free),
        ERROR(dangling),    ERROR(racing_frees), ERROR(crash),       ERROR(forking),
        ERROR(waiting),     ERROR(nothing)};
    for (size_t i = 0; count == 2 && i < sizeof errors / sizeof *errors; i++) {
        if (strcmp(arguments[1], errors[i].name) == 0) {
            errors[i].commit();
            check_that_blocks_are_distinct();
            return puts("survived") < 0;
        }
    }
    return 2;
}
