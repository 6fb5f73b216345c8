/* Wanders through calls of every kind of frame, losing blocks. Each block has a size of its own,
   and the program prints that size with the functions that were active, innermost first. */
#include <alloca.h>
#include <signal.h>

#include "leak/leaking.h"

enum { BLOCKS = 10000, DEEPEST = 24 };

static const char *active[DEEPEST + 1];
static int depth;
static size_t lost;
static unsigned short seed[3] = {4, 5, 6};

static inline void wander(const char *function) __attribute__((always_inline));

/* Twins have frames of one size, so only the return addresses tell their stacks apart. */
OWN_FRAME static void via_twin(void) {
    wander(__func__);
}

OWN_FRAME static void via_other_twin(void) {
    wander(__func__);
}

OWN_FRAME static void via_large_frame(void) {
    char buffer[40000];
    use(buffer);
    wander(__func__);
}

OWN_FRAME static void via_alloca(void) {
    use(alloca(16 + 16 * (nrand48(seed) % 4)));
    wander(__func__);
}

OWN_FRAME static void via_realigned_frame(void) {
    _Alignas(64) char buffer[64];
    use(buffer);
    use(alloca(16 + 16 * (nrand48(seed) % 4)));
    wander(__func__);
}

static int via_libc(const void *left, const void *right) {
    wander(__func__);
    return left < right;
}

static void sort(void) {
    int pair[2] = {0};
    qsort(pair, 2, sizeof *pair, via_libc);
}

static void via_signal(int number) {
    (void)number;
    wander(__func__);
}

static void interrupt(void) {
    raise(SIGUSR1);
}

static inline void wander(const char *function) {
    static void (*const calls[])(void) = {via_twin,   via_other_twin,      via_large_frame, sort,
                                          via_alloca, via_realigned_frame, interrupt};
    active[depth++] = function;
    while (lost < BLOCKS && nrand48(seed) % 3) {
        if (depth < DEEPEST && nrand48(seed) % 2) {
            calls[nrand48(seed) % (sizeof calls / sizeof *calls)]();
            continue;
        }
        use(malloc(++lost));
        printf("%zu", lost);
        for (int i = depth; i-- > 0;)
            printf(" %s", active[i]);
        printf("\n");
    }
    depth--;
}

int main(void) {
    static char signal_stack[2 << 20];
    sigaltstack(&(stack_t){.ss_sp = signal_stack, .ss_size = sizeof signal_stack}, NULL);
    struct sigaction action = {.sa_handler = via_signal, .sa_flags = SA_NODEFER | SA_ONSTACK};
    sigaction(SIGUSR1, &action, NULL);
    while (lost < BLOCKS)
        wander(__func__);
    return 0;
}
