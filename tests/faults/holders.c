/* Makes the blocks, and leaves their addresses in their places and nowhere else. */
#include "faults/holders.h"

#include <fcntl.h>
#include <mqueue.h>
#include <poll.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "support/threads.h"

static struct {
    hidden_pointer block;
    const char *place;
} held[32];
static size_t held_count;
static allocator *allocate_held;

/* Its neighbours stay allocated and unused, so that no pointer to one of them keeps it. */
static void *new_held(const char *place) {
    static void *volatile padding[2 * sizeof held / sizeof *held][5];
    void *block = NULL;
    for (int i = 0; i < 5; i++) {
        void *next = memset(allocate_held(HELD_SIZE), HELD_FILL, HELD_SIZE);
        if (i == 2)
            block = next;
        else
            padding[held_count][i] = (char *)next + HELD_SIZE / 2;
    }
    keep_alive(padding[held_count][0]);
    held[held_count].place = place;
    held[held_count++].block = hide(block);
    return block;
}

void visit_held_blocks(void (*visit)(void *block, const char *place)) {
    for (size_t i = 0; i < held_count; i++)
        visit(reveal(held[i].block), held[i].place);
}

static void **hold_in_mapping(int flags, const char *place) {
    void **slot = mmap(NULL, MIB, PROT_READ | PROT_WRITE, flags | MAP_ANONYMOUS, -1, 0);
    CHECK(slot != MAP_FAILED);
    slot[MIB / 2 / sizeof *slot] = new_held(place);
    return slot;
}

void nap(void) {
    syscall(SYS_ppoll, NULL, 0, &(struct timespec){.tv_nsec = 1000000}, NULL, 0, OWN_CALL);
}

/* Each of these waits is resumed in a different way after a stop. */

static void wait_in_poll(void) {
    poll(NULL, 0, 3600 * 1000);
}

static int doorbell;

static void wait_in_epoll(void) {
    int set = epoll_create1(0);
    doorbell = eventfd(0, 0);
    CHECK(epoll_ctl(set, EPOLL_CTL_ADD, doorbell, &(struct epoll_event){.events = EPOLLIN}) == 0);
    epoll_wait(set, &(struct epoll_event){0}, 1, 3600 * 1000);
    doorbell = -1;
}

void end_a_wait(void) {
    syscall(SYS_write, doorbell, &(uint64_t){1}, sizeof(uint64_t), 0, 0, OWN_CALL);
    while (__atomic_load_n(&doorbell, __ATOMIC_RELAXED) >= 0)
        nap();
}

static void wait_in_read(void) {
    int ends[2];
    CHECK(pipe(ends) == 0);
    CHECK_EQ(read(ends[0], &(char){0}, 1), -1);
}

static void wait_in_a_long_write(void) {
    static char zeros[256 * KIB];
    int ends[2];
    CHECK(pipe(ends) == 0);
    CHECK_LE(write(ends[1], zeros, sizeof zeros), fcntl(ends[1], F_GETPIPE_SZ));
}

static void wait_on_a_socket(void) {
    int ends[2];
    struct timeval hour = {.tv_sec = 3600};
    CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
    CHECK(setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &hour, sizeof hour) == 0);
    CHECK_EQ(recv(ends[0], &(char){0}, 1, 0), -1);
}

static sem_t is_holding;
static pid_t newest_waiter;

/* A wait may end early if the calls that resume it fail. */
static void *hold_and_wait(void *wait) {
    void *volatile block = new_held("a thread's stack");
    newest_waiter = gettid();
    sem_post(&is_holding);
    ((void (*)(void))wait)();
    while (block)
        syscall(SYS_futex, &(int){0}, 0, 0, NULL, NULL, OWN_CALL);
    return NULL;
}

static bool has_started_waiting(pid_t thread) {
    static const long waits[] = {SYS_ppoll, SYS_epoll_pwait, SYS_read, SYS_write, SYS_recvfrom,
#ifdef SYS_poll
                                 SYS_poll,  SYS_epoll_wait
#endif
    };
    char path[64], text[16] = "";
    snprintf(path, sizeof path, "/proc/self/task/%d/syscall", thread);
    int file = open(path, O_RDONLY);
    CHECK(read(file, text, sizeof text - 1) > 0);
    close(file);
    for (size_t i = 0; text[0] != 'r' && i < sizeof waits / sizeof *waits; i++)
        if (strtol(text, NULL, 10) == waits[i])
            return true;
    return false;
}

NOINLINE void hold_in_memory(allocator *allocate) {
    static void *volatile global;
    static void (*const waits[])(void) = {wait_in_poll, wait_in_epoll, wait_in_read,
                                          wait_in_a_long_write, wait_on_a_socket};
    allocate_held = allocate;
    global = new_held("a global");
    keep_alive(global);
    hold_in_mapping(MAP_PRIVATE, "a private mapping");
    sem_init(&is_holding, 0, 0);
    for (size_t i = 0; i < sizeof waits / sizeof *waits; i++) {
        start_thread(hold_and_wait, (void *)waits[i]);
        sem_wait(&is_holding);
        while (!has_started_waiting(newest_waiter))
            nap();
    }
}

static void send_held(int descriptor, const char *place) {
    void *block = new_held(place);
    CHECK_EQ(write(descriptor, &block, sizeof block), sizeof block);
}

NOINLINE void hold_outside(void) {
    int ends[2];
    hold_in_mapping(MAP_SHARED, "a shared mapping");
    CHECK(pipe(ends) == 0);
    send_held(ends[1], "a pipe");
    CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
    send_held(ends[1], "a stream socket");
    CHECK(socketpair(AF_UNIX, SOCK_DGRAM, 0, ends) == 0);
    send_held(ends[1], "the first datagram");
    send_held(ends[1], "the second datagram");
    send_held(eventfd(0, 0), "an eventfd");
    struct epoll_event event = {.data.ptr = new_held("epoll data")};
    CHECK(epoll_ctl(epoll_create1(0), EPOLL_CTL_ADD, ends[1], &event) == 0);
    if (access("/proc/self/timers", R_OK) != 0)
        return;
    struct sigevent timer = {.sigev_notify = SIGEV_NONE,
                             .sigev_value.sival_ptr = new_held("a timer")};
    CHECK(timer_create(CLOCK_MONOTONIC, &timer, &(timer_t){0}) == 0);
}

NOINLINE void hold_out_of_sight(void) {
    CHECK(mprotect(hold_in_mapping(MAP_PRIVATE, "an unreadable page"), MIB, PROT_NONE) == 0);
}

NOINLINE void hold_in_a_queue(bool holds_block) {
    char name[32];
    void *block = holds_block ? new_held("a message queue") : NULL;
    snprintf(name, sizeof name, "/cgc-victim-%d", getpid());
    struct mq_attr limits = {.mq_maxmsg = 1, .mq_msgsize = sizeof block};
    mqd_t queue = mq_open(name, O_RDWR | O_CREAT | O_EXCL, 0600, &limits);
    CHECK(queue >= 0 && mq_unlink(name) == 0);
    CHECK(mq_send(queue, (const char *)&block, sizeof block, 0) == 0);
}
