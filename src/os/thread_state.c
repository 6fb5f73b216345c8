/* Finds a thread's registers and stack. What is read from glibc's private structures is
   recognised by its values, never by an offset, and not finding it only means scanning more. */
#include "os/thread_state.h"

#include <errno.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <string.h>
#include <sys/single_threaded.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

#include "os/frame_rule.h"
#include "os/interrupted.h"

enum { SMALLEST_DESCRIPTOR = 1152, DESCRIPTOR_ALIGNMENT = 16 };

static void describe_self(struct thread_state *state) {
    stack_t signal_stack;
    int saved_errno = errno;
    state->id = gettid();
    state->descriptor = (uintptr_t)pthread_self();
    state->on_signal_stack =
        sigaltstack(NULL, &signal_stack) != 0 || (signal_stack.ss_flags & SS_ONSTACK);
    errno = saved_errno;
}

static void never_run(void) {}

/* Where every coroutine's function returns to, inverted so that this copy is never the one
   found. */
static NEVER_INLINE uintptr_t learn_coroutine_base(void) {
    ucontext_t context;
    uintptr_t stack[16];
    memset(&context, 0, sizeof context);
    context.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    makecontext(&context, never_run, 0);
    uintptr_t inverted = ~coroutine_return_address(&context.uc_mcontext);
    explicit_bzero(stack, sizeof stack);
    explicit_bzero(&context, sizeof context);
    return inverted;
}

static uintptr_t inverted_coroutine_base(void) {
    static uintptr_t inverted;
    if (!LOAD_RELAXED(inverted))
        STORE_RELAXED(inverted, learn_coroutine_base());
    return LOAD_RELAXED(inverted);
}

static bool is_coroutine_base(uintptr_t word, uintptr_t inverted) {
    return (word & code_address_mask()) + inverted == UINTPTR_MAX;
}

void thread_state_from_signal(struct thread_state *state, const void *context) {
    *state = (struct thread_state){.context = programs_context(context)};
    describe_self(state);
    const mcontext_t *machine = &((const ucontext_t *)context)->uc_mcontext;
    state->live_from = machine_sp(machine) - RED_ZONE;
    machine_registers(machine, state->registers);
}

static NEVER_INLINE bool run_below(thread_state_user *run, void *argument,
                                   uintptr_t callers_frames) {
    struct thread_state state = {.live_from = callers_frames};
    struct frame caller = CALLER_FRAME();
    state.caller = (struct stack_frame){caller.ip, caller.sp, caller.bp, 0};
    jmp_buf registers;
    memset(registers, 0, sizeof registers);
    _setjmp(registers);
    state.registers[0] = range_of(registers, sizeof registers[0].__jmpbuf);
    describe_self(&state);
    return run(&state, argument);
}

NEVER_INLINE bool thread_state_run(thread_state_user *run, void *argument) {
    /* setjmp scrambles the frame pointer, which may hold anything, so spill it to this frame. */
    __builtin_unwind_init();
    bool result = run_below(run, argument, SPILLED_REGISTERS());
    __asm__ volatile("" : : : "memory");
    return result;
}

/* Such a child runs on its parent's descriptor, and a thread's clock number holds the id there. */
bool borrows_threaded_memory(void) {
    enum { CLOCK_TYPE_BITS = 3 };
    clockid_t clock;
    return !__libc_single_threaded && pthread_getcpuclockid(pthread_self(), &clock) == 0 &&
           ~(clock >> CLOCK_TYPE_BITS) != gettid();
}

/* A descriptor records its stack as two adjacent words: the lowest address, and the size. */
struct range thread_stack(uintptr_t descriptor, const struct mapping *mapping) {
    const any_word *word = (const any_word *)descriptor;
    const any_word *end = (const any_word *)min_size(descriptor + descriptor_size(), mapping->end);
    for (; word + 1 < end; word++) {
        uintptr_t top = word[0] + word[1];
        if (word[0] && word[0] < descriptor && word[1] < word[0] && top >= (uintptr_t)end &&
            top <= mapping->end && word[1] >= KILOBYTES(16))
            return (struct range){word[0], top};
    }
    return (struct range){0, 0};
}

uintptr_t stack_descriptor(const struct mapping *guard, const struct mapping *mapping) {
    for (uintptr_t at = align_down(mapping->end - SMALLEST_DESCRIPTOR, DESCRIPTOR_ALIGNMENT);
         at >= mapping->end - DESCRIPTOR_REACH; at -= DESCRIPTOR_ALIGNMENT) {
        if (!starts_descriptor((const any_word *)at))
            continue;
        uintptr_t lowest = thread_stack(at, mapping).start;
        return lowest >= guard->start && lowest < mapping->start ? at : 0;
    }
    return 0;
}

/* While a handler runs on an SS_AUTODISARM stack, only its signal frame has a record of that. */
static bool is_disarmed_signal_stack(const any_word *words, uintptr_t start, uintptr_t end) {
    const uint32_t auto_disarm = (uint32_t)1 << 31;
    return (uintptr_t)words + sizeof(stack_t) <= end &&
           UNLIKELY(((uint32_t)words[1] & ~SS_ONSTACK) == auto_disarm) &&
           start - words[0] < words[2];
}

bool holds_inner_stack_base(const struct thread_state *thread, uintptr_t end) {
    uintptr_t start = thread->live_from, inverted = inverted_coroutine_base();
    const ucontext_t *context = thread->context;
    if (context && is_coroutine_base(machine_link(&context->uc_mcontext), inverted))
        return true;
#pragma GCC unroll 4
    for (const any_word *word = (const any_word *)align_up(start, 8); (uintptr_t)word < end; word++)
        if (UNLIKELY(is_coroutine_base(*word, inverted) ||
                     is_disarmed_signal_stack(word, start, end)))
            return true;
    return false;
}
