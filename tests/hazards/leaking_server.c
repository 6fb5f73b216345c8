/* An HTTP server on loopback that loses memory on every request, and its clients. It is not linked
   with the collector: `leaking_server SECONDS REQUESTS_PER_SECOND` prints, after each tenth of the
   run, the seconds, the requests answered and the peak resident MiB. A wrong reply ends it. */
#include "support/check.h"
#include "support/memory.h"

#include <arpa/inet.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/signal.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { WORKERS = 4, CLIENTS = 8, REQUESTS_PER_CONNECTION = 200, LOST_PIECES = 8, LINE = 128 };

/* Only the kernel points to a connection, and only the connection to its last reply. */
struct connection {
    int socket;
    unsigned served;
    char *last_reply;
};

static void format_reply(char *reply, unsigned number) {
    snprintf(reply, LINE, "HTTP/1.1 200 OK\r\nContent-Length: 8\r\n\r\n%08x", number * 2654435761U);
}

static NOINLINE void lose_memory(unsigned number) {
    void **list = NULL;
    for (unsigned piece = 0; piece < LOST_PIECES; piece++) {
        size_t size = 32 + (number * 131 + piece * 977) % 2000;
        void **node = memset(malloc(size), 'x', size);
        *node = list;
        list = node;
    }
    keep_alive(list);
}

static void answer(struct connection *connection) {
    char request[LINE] = "";
    ssize_t length = read(connection->socket, request, sizeof request - 1);
    CHECK_GE(length, 0);
    if (length == 0) {
        close(connection->socket);
        free(connection);
        return;
    }
    unsigned number = strtoul(request + strlen("GET /"), NULL, 10);
    CHECK_EQ(number, connection->served++);
    char *reply = malloc(LINE);
    if (connection->last_reply) {
        format_reply(reply, number - 1);
        CHECK_EQ(strcmp(reply, connection->last_reply), 0);
    }
    format_reply(reply, number);
    connection->last_reply = reply;
    lose_memory(number);
    CHECK_EQ(write(connection->socket, reply, strlen(reply)), strlen(reply));
}

static void *work(void *epoll) {
    for (;;) {
        struct epoll_event event;
        int count = epoll_wait(*(int *)epoll, &event, 1, 1000);
        CHECK_GE(count, 0);
        if (count)
            answer(event.data.ptr);
    }
    return NULL;
}

static int listener;

static void *accept_connections(void *unused) {
    static int epolls[WORKERS];
    for (int i = 0; i < WORKERS; i++) {
        epolls[i] = epoll_create1(0);
        pthread_create(&(pthread_t){0}, NULL, work, &epolls[i]);
    }
    for (unsigned count = 0;; count++) {
        struct connection *connection = calloc(1, sizeof *connection);
        connection->socket = accept(listener, NULL, NULL);
        struct epoll_event event = {EPOLLIN, {.ptr = connection}};
        CHECK_EQ(epoll_ctl(epolls[count % WORKERS], EPOLL_CTL_ADD, connection->socket, &event), 0);
    }
    return unused;
}

static void run_client(const struct sockaddr_in *address, long pause_ns, atomic_ulong *answered) {
    struct timespec due;
    clock_gettime(CLOCK_MONOTONIC, &due);
    for (;;) {
        int server = socket(AF_INET, SOCK_STREAM, 0);
        CHECK_EQ(connect(server, (const void *)address, sizeof *address), 0);
        for (unsigned number = 0; number < REQUESTS_PER_CONNECTION; number++) {
            char expected[LINE];
            char reply[LINE] = "";
            format_reply(expected, number);
            dprintf(server, "GET /%u HTTP/1.1\r\nHost: localhost\r\n\r\n", number);
            CHECK_GE(recv(server, reply, strlen(expected), MSG_WAITALL), 1);
            CHECK_EQ(strcmp(reply, expected), 0);
            ++*answered;
            long ns = due.tv_nsec + pause_ns;
            due = (struct timespec){due.tv_sec + ns / 1000000000, ns % 1000000000};
            clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &due, NULL);
        }
        close(server);
    }
}

int main(int count, char **arguments) {
    CHECK_EQ(count, 3);
    long seconds = strtol(arguments[1], NULL, 10);
    long rate = strtol(arguments[2], NULL, 10);
    CHECK(seconds > 0 && rate > 0);

    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    listener = socket(AF_INET, SOCK_STREAM, 0);
    CHECK_EQ(bind(listener, (void *)&address, sizeof address) | listen(listener, CLIENTS), 0);
    getsockname(listener, (void *)&address, &(socklen_t){sizeof address});
    atomic_ulong *answered =
        mmap(NULL, sizeof *answered, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    for (int i = 0; i < CLIENTS; i++) {
        if (fork() == 0) {
            prctl(PR_SET_PDEATHSIG, SIGKILL);
            close(STDOUT_FILENO);
            close(listener);
            run_client(&address, 1000000000L * CLIENTS / rate, answered);
        }
    }
    pthread_create(&(pthread_t){0}, NULL, accept_connections, NULL);

    for (long tenth = 1; tenth <= 10; tenth++) {
        CHECK_EQ(nanosleep(&(struct timespec){seconds / 10, seconds % 10 * 100000000}, NULL), 0);
        CHECK_EQ(waitpid(-1, NULL, WNOHANG), 0); /* a client ends only when a request fails */
        printf("%.1f %lu %zu\n", (double)(seconds * tenth) / 10, *answered,
               peak_resident_bytes() / MIB);
    }
    return 0;
}
