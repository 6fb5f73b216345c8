/* A block survives wherever real programs keep their only pointer to it, and with all of these in
   use other leaks are still reclaimed. */
#include "hazards/hazard.h"
#include "support/machine.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <semaphore.h>
#include <setjmp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/msg.h>
#include <sys/socket.h>
#include <ucontext.h>
#include <unistd.h>

#define PAGE getpagesize()
enum { MOST_PLACES = 64 };

typedef void put_function(char *block);
static put_function *places[MOST_PLACES];
static int place_count;

static NOINLINE hidden_pointer new_block_in(put_function *put) {
    /* Lost neighbours on both sides: no pointer to one of them can stand in for this block's. */
    new_block();
    hidden_pointer block = new_block();
    new_block();
    put(reveal(block));
    return block;
}

/* Defines a place, as a function that puts the pointer there, and its test. */
#define PLACE(name)                                             \
    static put_function put_##name;                             \
    __attribute__((constructor)) static void add_##name(void) { \
        places[place_count++] = put_##name;                     \
    }                                                           \
    TEST(name) {                                                \
        end_start_up();                                         \
        check_survives(new_block_in(put_##name));               \
    }                                                           \
    static NOINLINE void put_##name(char *block)

#define STORE(value)                      \
    do {                                  \
        static volatile uintptr_t global; \
        global = (uintptr_t)(value);      \
        (void)global;                     \
    } while (0)

PLACE(one_past_the_end) {
    STORE(block + BLOCK_BYTES);
}

PLACE(one_element_before_the_start) {
    STORE((double *)block - 1);
}

PLACE(with_a_low_tag) {
    STORE((uintptr_t)block | 7);
}

PLACE(with_a_tag_in_the_top_bits) {
    STORE((uintptr_t)block | 0x1234ULL << 48);
}

PLACE(boxed_in_a_nan) {
    STORE((uintptr_t)block | 0xfffcULL << 48 | 2);
}

PLACE(unaligned_in_a_global) {
    static char packed[16];
    keep_alive(memcpy(packed + 3, &block, sizeof block));
}

PLACE(unaligned_in_a_block) {
    char *packed = calloc(1, 40);
    memcpy(packed + 29, &block, sizeof block);
    STORE(packed);
}

PLACE(tagged_in_a_block_that_is_itself_hidden) {
    uintptr_t *holder = calloc(1, 48);
    *holder = (uintptr_t)block | 1ULL << 60;
    STORE((char *)holder + 48);
}

PLACE(in_a_pointer_free_collected_block) {
    char **holder = GC_malloc_atomic(sizeof *holder);
    *holder = block;
    STORE(holder);
}

void *__libc_malloc(size_t size);

PLACE(in_the_heap_of_glibc) {
    *(char *volatile *)__libc_malloc(sizeof block) = block;
}

PLACE(in_thread_local_storage) {
    static __thread char *volatile local;
    local = block;
    (void)local;
}

PLACE(in_thread_local_storage_of_a_plugin) {
    void (*store)(void *) = dlsym(open_plugin("plugin.so", 0), "plugin_store");
    store(block);
}

PLACE(under_a_late_pthread_key) {
    pthread_key_t key;
    for (int i = 0; i < 100; i++)
        CHECK_EQ(pthread_key_create(&key, NULL), 0);
    pthread_setspecific(key, block);
}

static sem_t thread_is_ready;

/* Runs `run` in a thread with the pointer in disguise, and waits until it has been put away. */
static pthread_t hand_to_thread(void *(*run)(void *), const char *block) {
    sem_init(&thread_is_ready, 0, 0);
    pthread_t thread = start_thread(run, (void *)hide(block));
    sem_wait(&thread_is_ready);
    return thread;
}

static void *return_block(void *hidden) {
    sem_post(&thread_is_ready);
    return reveal((hidden_pointer)hidden);
}

PLACE(as_the_result_of_an_unjoined_thread) {
    hand_to_thread(return_block, block);
    usleep(20000);
}

static void *hold_in_vector_register(void *hidden) {
    sem_post(&thread_is_ready);
    invert_into_vector_register(hidden);
    for (;;)
        raw_pause(NULL);
    return NULL;
}

PLACE(in_a_vector_register) {
    hand_to_thread(hold_in_vector_register, block);
    usleep(20000);
}

PLACE(scrambled_in_a_jmp_buf) {
    static jmp_buf saved;
    save_scrambled(saved, block);
}

static char **map_page(int flags, int file) {
    char **page = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, flags, file, 0);
    CHECK(page != MAP_FAILED);
    return page;
}

static int temporary_file(void) {
    int file = open("/tmp", O_TMPFILE | O_RDWR, 0600);
    CHECK_EQ(ftruncate(file, PAGE), 0);
    return file;
}

PLACE(in_a_private_mapping) {
    *map_page(MAP_PRIVATE | MAP_ANONYMOUS, -1) = block;
}

PLACE(in_a_private_file_mapping) {
    *map_page(MAP_PRIVATE, temporary_file()) = block;
}

PLACE(in_a_shared_page_that_shows_as_absent) {
    char **page = map_page(MAP_SHARED | MAP_ANONYMOUS, -1);
    *page = block;
    CHECK_EQ(madvise(page, PAGE, MADV_DONTNEED), 0);
}

PLACE(in_a_shared_file_mapping_that_went_back_to_disk) {
    int file = temporary_file();
    char **page = map_page(MAP_SHARED, file);
    *page = block;
    CHECK_EQ(msync(page, PAGE, MS_SYNC) | madvise(page, PAGE, MADV_DONTNEED), 0);
    CHECK_EQ(posix_fadvise(file, 0, 0, POSIX_FADV_DONTNEED), 0);
}

static void store_and_protect(char *block, int protection) {
    char **page = map_page(MAP_PRIVATE | MAP_ANONYMOUS, -1);
    *page = block;
    CHECK_EQ(mprotect(page, PAGE, protection), 0);
}

PLACE(in_a_read_only_page) {
    store_and_protect(block, PROT_READ);
}

PLACE(in_generated_code) {
    store_and_protect(block, PROT_READ | PROT_EXEC);
}

PLACE(in_an_inaccessible_page) {
    store_and_protect(block, PROT_NONE);
}

static ucontext_t caller;
static hidden_pointer for_coroutine;

static void hold_and_yield(void) {
    void *volatile held = reveal(for_coroutine);
    (void)held;
    setcontext(&caller);
}

static NOINLINE void start_coroutine(void *stack, size_t size, void (*run)(void)) {
    ucontext_t context;
    getcontext(&context);
    context.uc_stack = (stack_t){.ss_sp = stack, .ss_size = size};
    context.uc_link = &caller;
    makecontext(&context, run, 0);
    swapcontext(&caller, &context);
}

PLACE(on_the_stack_of_a_suspended_coroutine) {
    void *stack = malloc(64 * KIB);
    STORE(stack);
    for_coroutine = hide(block);
    start_coroutine(stack, 64 * KIB, hold_and_yield);
    memset(&caller, 0, sizeof caller);
}

PLACE(as_epoll_data) {
    int epoll = epoll_create1(0);
    for (int i = 0; i < 200; i++) {
        struct epoll_event event = {EPOLLIN, {.ptr = i == 150 ? block : NULL}};
        CHECK_EQ(epoll_ctl(epoll, EPOLL_CTL_ADD, eventfd(0, 0), &event), 0);
    }
}

PLACE(as_the_count_of_an_eventfd) {
    CHECK_EQ(eventfd_write(eventfd(0, 0), (uintptr_t)block), 0);
}

PLACE(as_a_timer_value) {
    struct sigevent event = {.sigev_signo = SIGUSR1, .sigev_value.sival_ptr = block};
    timer_t timer;
    CHECK_EQ(timer_create(CLOCK_MONOTONIC, &event, &timer), 0);
}

static int blocked_signal(void) {
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGRTMIN);
    pthread_sigmask(SIG_BLOCK, &set, NULL);
    return SIGRTMIN;
}

PLACE(as_the_value_of_a_signal_queued_for_a_thread) {
    CHECK_EQ(pthread_sigqueue(pthread_self(), blocked_signal(), (union sigval){.sival_ptr = block}),
             0);
}

static void write_among_other_data(int descriptor, char *block) {
    static const char filling[10001];
    CHECK_EQ(write(descriptor, filling, sizeof filling), sizeof filling);
    CHECK_EQ(write(descriptor, &block, sizeof block), sizeof block);
    CHECK_EQ(write(descriptor, filling, 1), 1);
}

PLACE(in_a_pipe) {
    int ends[2];
    CHECK_EQ(pipe(ends), 0);
    write_among_other_data(ends[1], block);
}

static void write_to_socket_pair(int type, char *block) {
    int pair[2];
    CHECK_EQ(socketpair(AF_UNIX, type, 0, pair), 0);
    write_among_other_data(pair[1], block);
}

PLACE(in_a_stream_socket) {
    write_to_socket_pair(SOCK_STREAM, block);
}

PLACE(in_a_datagram_socket) {
    write_to_socket_pair(SOCK_DGRAM, block);
}

PLACE(in_a_system_v_message) {
    struct {
        long type;
        char *block;
    } message = {1, block};
    int queue = msgget(IPC_PRIVATE, 0600);
    CHECK_EQ(msgsnd(queue, &message, sizeof block, 0), 0);
    msgctl(queue, IPC_RMID, NULL); /* or it would outlive the test */
}

static void check_every_place_at_once(void) {
    hidden_pointer blocks[MOST_PLACES] = {0};
    end_start_up();
    for (int i = 0; i < place_count; i++)
        blocks[i] = new_block_in(places[i]);
    check_leak_levels_off();
    for (int i = 0; i < place_count; i++)
        check_intact(blocks[i]);
}

TEST(other_leaks_are_reclaimed_with_every_place_in_use) {
    check_every_place_at_once();
}

TEST(other_leaks_are_reclaimed_with_every_place_in_use_after_setuid) {
    open_plugin("plugin.so", 0); /* while its folder can be read */
    drop_privileges();
    check_every_place_at_once();
}

static NOINLINE hidden_pointer link_blocks_by_their_ends(int count) {
    hidden_pointer first = new_block();
    char *end = (char *)reveal(first) + BLOCK_BYTES;
    for (int i = 1; i < count; i++) {
        char **block = calloc(1, BLOCK_BYTES);
        *block = end;
        end = (char *)block + BLOCK_BYTES;
    }
    STORE(end);
    return first;
}

TEST(at_the_end_of_a_chain_of_pointers_one_past_the_end) {
    end_start_up();
    check_survives(link_blocks_by_their_ends(1000));
}

static NOINLINE void queue_for_process(char *block) {
    CHECK_EQ(sigqueue(getpid(), blocked_signal(), (union sigval){.sival_ptr = block}), 0);
}

TEST(as_the_value_of_a_signal_queued_for_the_process) {
    end_start_up();
    check_survives(new_block_in(queue_for_process));
}

TEST(looking_into_pipes_and_sockets_takes_nothing_out) {
    int ends[3][2];
    CHECK_EQ(pipe(ends[0]) | socketpair(AF_UNIX, SOCK_STREAM, 0, ends[1]) |
                 socketpair(AF_UNIX, SOCK_DGRAM, 0, ends[2]),
             0);
    for (int i = 0; i < 3; i++)
        CHECK_EQ(write(ends[i][1], "message", 8), 8);
    end_start_up();
    CHECK(lost_blocks_are_reclaimed());
    char text[16];
    for (int i = 0; i < 4; i++)
        CHECK_EQ(recv(ends[1 + i / 2][0], text, sizeof text, MSG_PEEK | MSG_DONTWAIT), 8);
    for (int i = 0; i < 3; i++) {
        CHECK_EQ(read(ends[i][0], text, sizeof text), 8);
        CHECK_EQ(strcmp(text, "message"), 0);
    }
}

static void *check_argument(void *block) {
    check_intact(hide(block));
    return NULL;
}

static NOINLINE pthread_t start_with_new_block(void) {
    return start_thread(check_argument, reveal(new_block()));
}

TEST(as_the_argument_of_a_thread_not_yet_started) {
    end_start_up();
    start_constant_collection();
    for (int turn = 0; turn < 20; turn++) {
        pthread_t threads[16];
        for (int i = 0; i < 16; i++)
            threads[i] = start_with_new_block();
        scrub_stack();
        run_cycle();
        run_cycle();
        for (int i = 0; i < 16; i++)
            join_thread(threads[i]);
    }
    stop_constant_collection();
    CHECK(lost_blocks_are_reclaimed());
}

/* Below, a stack is a local array, so the frame with the pointer lies under the stack pointer. */

static NOINLINE hidden_pointer new_collected_block(void) {
    return hide(GC_malloc(BLOCK_BYTES));
}

static hidden_pointer collected_block;
static int signal_stack_flags;

static void check_from_inner_stack(void) {
    if (collected_block) {
        hidden_pointer twin = new_collected_block();
        scrub_stack();
        GC_gcollect();
        CHECK(is_allocated(collected_block) && !is_allocated(twin));
    }
    check_survives(for_coroutine);
}

static void check_from_handler(int number) {
    (void)number;
    check_from_inner_stack();
}

static NOINLINE void hold_during(void (*action)(void *stack), void *stack) {
    void *volatile held = reveal(for_coroutine);
    void *volatile also_held = collected_block ? reveal(collected_block) : NULL;
    action(stack);
    (void)held, (void)also_held;
}

enum { INNER_STACK_BYTES = 256 * KIB };

static void run_coroutine(void *stack) {
    start_coroutine(stack, INNER_STACK_BYTES, check_from_inner_stack);
}

static void run_handler(void *stack) {
    sigaltstack(
        &(stack_t){.ss_sp = stack, .ss_flags = signal_stack_flags, .ss_size = INNER_STACK_BYTES},
        NULL);
    sigaction(SIGUSR1,
              &(struct sigaction){.sa_handler = check_from_handler, .sa_flags = SA_ONSTACK}, NULL);
    raise(SIGUSR1);
}

static void switch_by_hand(void *stack) {
    call_on_stack(check_from_inner_stack, (char *)stack + INNER_STACK_BYTES);
}

static void run_coroutine_in_block(void *unused) {
    (void)unused;
    run_coroutine(malloc(INNER_STACK_BYTES));
}

static void check_held_below_inner_stack(void (*action)(void *stack)) {
    char stack[INNER_STACK_BYTES];
    end_start_up();
    for_coroutine = new_block();
    /* Only the search for malloc blocks covers a stack that nothing gives away. */
    collected_block = action == switch_by_hand ? 0 : new_collected_block();
    hold_during(action, stack);
}

TEST(below_a_running_coroutine) {
    check_held_below_inner_stack(run_coroutine);
}

TEST(below_a_signal_stack) {
    check_held_below_inner_stack(run_handler);
}

TEST(below_a_signal_stack_that_disarms_itself) {
    signal_stack_flags = INT32_MIN; /* SS_AUTODISARM */
    check_held_below_inner_stack(run_handler);
}

TEST(below_a_stack_switched_by_hand) {
    check_held_below_inner_stack(switch_by_hand);
}

TEST(on_the_thread_stack_while_a_coroutine_runs_in_a_block) {
    check_held_below_inner_stack(run_coroutine_in_block);
}
