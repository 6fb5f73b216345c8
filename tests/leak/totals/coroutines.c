/* One suspended coroutine holds a block; another is destroyed with its block.
   Lost bytes/blocks: direct 66/1 indirect 0/0 */
#include "leak/leaking.h"

#include <ucontext.h>

enum { STACK_SIZE = 64 << 10 };

struct coroutine {
    ucontext_t context;
    char stack[STACK_SIZE];
};

static ucontext_t scheduler;
static struct coroutine *volatile current;

static void body(void) {
    void *held = malloc(66);
    swapcontext(&current->context, &scheduler);
    free(held);
}

static void start(void) {
    current = malloc(sizeof *current);
    getcontext(&current->context);
    current->context.uc_stack = (stack_t){.ss_sp = current->stack, .ss_size = STACK_SIZE};
    current->context.uc_link = NULL;
    makecontext(&current->context, body, 0);
    swapcontext(&scheduler, &current->context);
}

int main(void) {
    start();
    struct coroutine *first = current;
    start();
    free(first);
    return 0;
}
