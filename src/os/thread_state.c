/* Registers and stacks on x86-64 and AArch64. What is read from glibc's private structures is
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

#include "os/interrupted.h"

/* glibc's `struct pthread` fits in this, and ends within that of the top of its stack. */
enum { DESCRIPTOR_BYTES = 2304, DESCRIPTOR_REACH = 4096, DESCRIPTOR_ALIGNMENT = 64 };

static struct range range_of(const void *start, size_t size) {
    return (struct range){(uintptr_t)start, (uintptr_t)start + size};
}

static void describe_self(struct thread_state *state) {
    stack_t signal_stack;
    int saved_errno = errno;
    state->id = gettid();
    state->descriptor = (uintptr_t)pthread_self();
    state->on_signal_stack =
        sigaltstack(NULL, &signal_stack) != 0 || (signal_stack.ss_flags & SS_ONSTACK);
    errno = saved_errno;
}

#ifdef __x86_64__
#include <sys/platform/x86.h>

enum { RED_ZONE = 128, XMM_OFFSET = 160, SOFTWARE_OFFSET = 464, EXTENDED_MAGIC = 0x46505853 };

static void describe_registers(struct thread_state *state, const mcontext_t *machine) {
    state->live_from = (uintptr_t)machine->gregs[REG_RSP] - RED_ZONE;
    state->registers[0] = range_of(machine->gregs, REG_RIP * sizeof(greg_t));
    const char *vectors = (const char *)machine->fpregs;
    if (!vectors)
        return;
    const struct _fpx_sw_bytes *extended = (const void *)(vectors + SOFTWARE_OFFSET);
    size_t size = extended->magic1 == EXTENDED_MAGIC ? extended->xstate_size : SOFTWARE_OFFSET;
    state->registers[1] = range_of(vectors + XMM_OFFSET, size - XMM_OFFSET);
}

static uintptr_t coroutine_return_address(const mcontext_t *machine) {
    return *(const any_word *)machine->gregs[REG_RSP];
}

static bool starts_descriptor(const any_word *words) {
    return words[0] == (uintptr_t)words && words[2] == (uintptr_t)words;
}

uintptr_t scrambling_key(void) {
    uintptr_t key;
    __asm__("mov %%fs:0x30, %0" : "=r"(key));
    return key;
}

uint32_t protection_keys_exchange(uint32_t denied) {
    uint32_t previous = 0;
    if (CPU_FEATURE_PRESENT(OSPKE)) {
        __asm__ volatile("rdpkru" : "=a"(previous) : "c"(0) : "rdx");
        __asm__ volatile("wrpkru" : : "a"(denied), "c"(0), "d"(0) : "memory");
    }
    return previous;
}
#else
enum { SAVED_STACK_POINTER = 13 };

static void describe_registers(struct thread_state *state, const mcontext_t *machine) {
    state->live_from = machine->sp;
    state->registers[0] = range_of(machine->regs, sizeof machine->regs + sizeof machine->sp);
    state->registers[1] = range_of(machine->__reserved, sizeof machine->__reserved);
}

static uintptr_t coroutine_return_address(const mcontext_t *machine) {
    return machine->regs[30];
}

/* Nothing marks the start here, so finished threads' stacks are scanned whole. */
static bool starts_descriptor(const any_word *words) {
    (void)words;
    return false;
}

uintptr_t scrambling_key(void) {
    jmp_buf saved;
    uintptr_t stack_pointer;
    _setjmp(saved);
    __asm__("mov %0, sp" : "=r"(stack_pointer));
    return ((const any_word *)saved)[SAVED_STACK_POINTER] ^ stack_pointer;
}

uint32_t protection_keys_exchange(uint32_t denied) {
    return denied;
}
#endif

void thread_state_from_signal(struct thread_state *state, const void *context) {
    *state = (struct thread_state){.context = programs_context(context)};
    describe_self(state);
    describe_registers(state, &((const ucontext_t *)context)->uc_mcontext);
}

static NEVER_INLINE bool run_below(thread_state_user *run, void *argument,
                                   uintptr_t callers_frames) {
    struct thread_state state = {.live_from = callers_frames};
    state.caller = (struct stack_frame){(uintptr_t)__builtin_return_address(0),
                                        (uintptr_t)__builtin_dwarf_cfa(),
                                        *(const any_word *)__builtin_frame_address(0), 0};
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
    uintptr_t spilled;
#ifdef __x86_64__
    /* The return address and six registers, without the padding below, which holds old data. */
    spilled = (uintptr_t)__builtin_dwarf_cfa() - 7 * sizeof(uintptr_t);
#else
    __asm__ volatile("mov %0, sp" : "=r"(spilled));
#endif
    bool result = run_below(run, argument, spilled);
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
    const any_word *end = (const any_word *)min_size(descriptor + DESCRIPTOR_BYTES, mapping->end);
    for (; word + 1 < end; word++) {
        uintptr_t top = word[0] + word[1];
        if (word[0] && word[0] < descriptor && word[1] < word[0] && top >= (uintptr_t)end &&
            top <= mapping->end && word[1] >= KILOBYTES(16))
            return (struct range){word[0], top};
    }
    return (struct range){0, 0};
}

uintptr_t stack_descriptor(const struct mapping *guard, const struct mapping *mapping) {
    for (uintptr_t at = mapping->end - DESCRIPTOR_REACH; at <= mapping->end - DESCRIPTOR_BYTES / 2;
         at += DESCRIPTOR_ALIGNMENT) {
        if (!starts_descriptor((const any_word *)at))
            continue;
        uintptr_t lowest = thread_stack(at, mapping).start;
        return lowest >= guard->start && lowest < mapping->start ? at : 0;
    }
    return 0;
}

static void never_run(void) {}

/* Where every coroutine's function returns to, inverted so that this copy is never the one found.
 */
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

/* While a handler runs on an SS_AUTODISARM stack, only its signal frame has a record of that. */
static bool is_disarmed_signal_stack(const any_word *words, uintptr_t start, uintptr_t end) {
    const uint32_t auto_disarm = (uint32_t)1 << 31;
    return (uintptr_t)words + sizeof(stack_t) <= end &&
           ((uint32_t)words[1] & ~SS_ONSTACK) == auto_disarm && start - words[0] < words[2];
}

bool holds_inner_stack_base(uintptr_t start, uintptr_t end) {
    static uintptr_t inverted;
    if (!inverted)
        inverted = learn_coroutine_base();
    bool found = false;
    for (const any_word *word = (const any_word *)align_up(start, 8); (uintptr_t)word < end; word++)
        found |= *word + inverted == UINTPTR_MAX || is_disarmed_signal_stack(word, start, end);
    return found;
}
