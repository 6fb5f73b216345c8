/* Loses 123 bytes, and ends in one of many ways. */
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#include "leak/scenarios.h"

enum { SIZE = 123, STATUS = 7 };

static sem_t started;

static void start_thread(void *(*run)(void *)) {
    pthread_t thread;
    REQUIRE(pthread_create(&thread, NULL, run, NULL) == 0);
    sem_wait(&started);
}

static void by_exit(void) {
    lose_bytes(SIZE);
    exit(STATUS);
}

static void by_underscore_exit(void) {
    lose_bytes(SIZE);
    printf("never flushed");
    _exit(STATUS);
}

static void by_quick_exit(void) {
    lose_bytes(SIZE);
    printf("never flushed");
    quick_exit(STATUS);
}

static void with_buffered_output(void) {
    REQUIRE(setvbuf(stdout, malloc(BUFSIZ), _IOFBF, BUFSIZ) == 0);
    printf("the last words\n");
    by_exit();
}

static void with_closed_streams(void) {
    fclose(stdin);
    fclose(stdout);
    fclose(stderr);
    by_exit();
}

static void with_other_descriptors_closed(void) {
    closefrom(3);
    by_exit();
}

static void with_no_free_descriptor(void) {
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    limit.rlim_cur = 20;
    setrlimit(RLIMIT_NOFILE, &limit);
    while (dup(0) >= 0)
        continue;
    by_exit();
}

static void with_nothing_inherited(void) {
    clearenv();
    REQUIRE(chdir("/") == 0);
    signal(SIGCHLD, SIG_IGN);
    by_exit();
}

static void die(int number) {
    (void)number;
    abort();
}

static void with_a_child_handler(void) {
    signal(SIGCHLD, die);
    by_exit();
}

static void *hold_stream(void *result) {
    flockfile(stdin);
    sem_post(&started);
    pause();
    return result;
}

static void with_a_locked_stream(void) {
    start_thread(hold_stream);
    by_exit();
}

static void *churn(void *result) {
    sem_post(&started);
    for (size_t size = 1; size; size = size * 5 % 99991)
        free(realloc(parent_of(NULL, size + 8), size));
    return result;
}

static void with_busy_threads(void) {
    lose_bytes(SIZE);
    for (int i = 0; i < 4; i++)
        start_thread(churn);
    exit(STATUS);
}

/* With a second stack in use nobody can tell which frames are dead, so this leaves nothing there.
 */
static void lose_from_a_global(void) {
    static void *volatile current;
    current = malloc(SIZE);
    current = malloc(SIZE);
    free(current);
}

static void leave(void) {
    exit(STATUS);
}

static void exit_handler(int number) {
    (void)number;
    leave();
}

static void in_a_signal_handler(void) {
    lose_from_a_global();
    stack_t stack = {.ss_sp = malloc(32 << 10), .ss_size = 32 << 10};
    sigaltstack(&stack, NULL);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = exit_handler, .sa_flags = SA_ONSTACK}, 0);
    void *held = malloc(1000);
    raise(SIGUSR1);
    free(held);
}

static void in_a_coroutine(void) {
    lose_from_a_global();
    ucontext_t caller, callee;
    getcontext(&callee);
    callee.uc_stack = (stack_t){.ss_sp = malloc(32 << 10), .ss_size = 32 << 10};
    makecontext(&callee, leave, 0);
    void *volatile held = malloc(1000);
    swapcontext(&caller, &callee);
    free(held);
}

static pthread_t main_thread;

static void *outlive_main(void *result) {
    sem_post(&started);
    pthread_join(main_thread, NULL);
    exit(STATUS);
    return result;
}

static void after_the_main_thread(void) {
    main_thread = pthread_self();
    start_thread(outlive_main);
    lose_bytes(SIZE);
    pthread_exit(NULL);
}

static void wait_for(pid_t child) {
    int status;
    REQUIRE(waitpid(child, &status, 0) == child && WEXITSTATUS(status) == STATUS);
}

static void after_a_failed_vfork(void) {
    pid_t child = vfork(); // NOLINT(clang-analyzer-security.insecureAPI.vfork)
    if (child == 0)
        _exit(STATUS);
    wait_for(child);
    by_exit();
}

static void *hold_block(void *result) {
    void *volatile held = malloc(1000);
    sem_post(&started);
    pause();
    free(held);
    return result;
}

/* The threads vanish in the child, which cannot be blamed for what they held. */
static void children(void) {
    start_thread(hold_block);
    start_thread(churn);
    for (int i = 0; i < 5; i++) {
        pid_t child = fork();
        if (child == 0)
            by_exit();
        wait_for(child);
    }
}

static void descriptors(void) {
    lose_bytes(SIZE);
    printf("%d\n", dup(0));
    printf("%d\n", dup(0));
}

SCENARIOS(SCENARIO(by_exit), SCENARIO(by_underscore_exit), SCENARIO(by_quick_exit),
          SCENARIO(with_buffered_output), SCENARIO(with_closed_streams),
          SCENARIO(with_other_descriptors_closed), SCENARIO(with_no_free_descriptor),
          SCENARIO(with_nothing_inherited), SCENARIO(with_a_child_handler),
          SCENARIO(with_a_locked_stream), SCENARIO(with_busy_threads),
          SCENARIO(in_a_signal_handler), SCENARIO(in_a_coroutine), SCENARIO(after_the_main_thread),
          SCENARIO(after_a_failed_vfork), SCENARIO(children), SCENARIO(descriptors))
