/* For each line of input, keeps 1000 bytes in the global `sessions`, loses 70, and answers. */
#include <stdio.h>
#include <stdlib.h>

struct session {
    struct session *next;
    char state[992];
};

static struct session *volatile sessions;
static void *volatile passing;

static __attribute__((noinline)) void open_session(void) {
    struct session *session = calloc(1, sizeof *session);
    session->next = sessions;
    sessions = session;
}

static __attribute__((noinline)) void log_request(void) {
    passing = malloc(70);
    passing = NULL;
}

int main(void) {
    char line[100];
    while (fgets(line, sizeof line, stdin)) {
        log_request();
        open_session();
        puts("served");
        fflush(stdout);
    }
    return 0;
}
