/* The server of the samples. With STAY set it says that it is ready, and grows until killed. */
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

struct session {
    struct session *next;
    char *buffer;
};

struct session *sessions, *current_session;

static void open_session(void) {
    struct session *session = calloc(1, 1000);
    session->next = sessions;
    sessions = session;
}

static void new_session(void) {
    current_session = calloc(1, sizeof *current_session);
}

static void open_buffer(void) {
    current_session->buffer = malloc(100);
}

static void close_buffer(void) {
    free(current_session->buffer);
}

int main(void) {
    new_session();
    open_buffer();
    close_buffer();
    malloc_trim(0);
    for (int served = 0; getenv("STAY") && served < 60000; served++) {
        open_session();
        FILE *progress = fopen("progress", "a");
        fputc('.', progress);
        fclose(progress);
        usleep(1000);
    }
    return 0;
}
