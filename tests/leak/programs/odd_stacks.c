/* Loses a block of 77 bytes from a stack that is hard to walk. */
#include <dlfcn.h>
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>

#include "leak/scenarios.h"
#include "support/machine.h"

enum { SIZE = 77, STACK_SIZE = 64 << 10, GUARD_SIZE = 64 << 10 };

OWN_FRAME static void lose(void) {
    use(malloc(SIZE));
}

OWN_FRAME static void recurse(int levels) {
    void *passing = malloc(8);
    if (levels > 0)
        recurse(levels - 1);
    else
        lose();
    free(passing);
}

static void deep(void) {
    recurse(20000);
}

static char *guarded_stack(void) {
    char *stack =
        mmap(NULL, STACK_SIZE + GUARD_SIZE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    REQUIRE(mprotect(stack, STACK_SIZE, PROT_READ | PROT_WRITE) == 0);
    return stack;
}

static void coroutine(void) {
    static ucontext_t caller, callee;
    getcontext(&callee);
    callee.uc_stack = (stack_t){.ss_sp = guarded_stack(), .ss_size = STACK_SIZE};
    callee.uc_link = &caller;
    makecontext(&callee, lose, 0);
    swapcontext(&caller, &callee);
}

/* The unwind tables of this function promise a frame above the top of the new stack. */
OWN_FRAME static void switched_stack(void) {
    call_on_stack(lose, guarded_stack() + STACK_SIZE);
}

OWN_FRAME static void generated_code(void) {
    static const unsigned char code[] = {CODE_CALLING_ARGUMENT};
    void *page = guarded_stack();
    memcpy(page, code, sizeof code);
    __builtin___clear_cache(page, (char *)page + sizeof code);
    REQUIRE(mprotect(page, sizeof code, PROT_READ | PROT_EXEC) == 0);
    ((void (*)(void (*)(void)))page)(lose);
    use(page);
}

static void *in_thread(void *result) {
    recurse(1);
    return result;
}

static void threads(void) {
    enum { COUNT = 8 };
    pthread_t thread[COUNT];
    for (int i = 0; i < COUNT; i++)
        REQUIRE(pthread_create(&thread[i], NULL, in_thread, NULL) == 0);
    for (int i = 0; i < COUNT; i++)
        pthread_join(thread[i], NULL);
}

/* The two have the same layout, and take turns at the same address. */
static void plugins(void) {
    for (int i = 0; i < 6; i++) {
        void *plugin = dlopen(i % 2 ? "./second.so" : "./first.so", RTLD_NOW);
        REQUIRE(plugin);
        ((void (*)(size_t))dlsym(plugin, "run"))(i % 2 ? 200 : 100);
        dlclose(plugin);
    }
}

SCENARIOS(SCENARIO(deep), SCENARIO(coroutine), SCENARIO(switched_stack), SCENARIO(generated_code),
          SCENARIO(threads), SCENARIO(plugins))
