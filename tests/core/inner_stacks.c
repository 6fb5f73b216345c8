/* A coroutine that is switched to by hand and runs on a local array hides no frame, and a thread
   on its own frames still keeps nothing by those that have returned. Built at -O0 and at -O2. */
#include "core/blocks.h"

#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

/* Each runs `entry` on the stack that ends at `top`, and returns when it calls leave_stack. */
typedef void stack_switch(void (*entry)(void), void *top);
stack_switch call_without_tables, call_with_wrong_tables, call_as_outermost, call_with_true_tables,
    jump_over_old_words;
void leave_stack(void);
static void *volatile left_stack __attribute__((used));

#define FUNCTION(name, body) ".globl " #name "\n.type " #name ", %function\n" #name ":\n" body
#define WITH_TABLES(body) ".cfi_startproc\n" body ".cfi_endproc\n"

#ifdef __x86_64__
#define SAVE ".irp r, rbx, rbp, r12, r13, r14, r15\npush %\\r\n.endr\nmov %rsp, left_stack(%rip)\n"
#define CALL "mov %rsi, %rsp\ncall *%rdi\nud2\n"
#define JUMP "lea -8(%rsi), %rsp\njmp *%rdi\n"
#define LEAVE \
    "mov left_stack(%rip), %rsp\n.irp r, r15, r14, r13, r12, rbp, rbx\npop %\\r\n.endr\nret\n"
#define OUTERMOST ".cfi_undefined rip\n"
#define FROM_FRAME_POINTER "mov %rsp, %rbp\n.cfi_def_cfa rbp, 56\n.cfi_offset rbp, -24\n"
/* push %rbx; call *%rdi; pop %rbx; ret */
static const unsigned char calls_argument[] = {0x53, 0xff, 0xd7, 0x5b, 0xc3};
#else
#define PAIRS(operation)                                                          \
    operation " x19, x20, [sp]\n" operation " x21, x22, [sp, 16]\n" operation     \
              " x23, x24, [sp, 32]\n" operation " x25, x26, [sp, 48]\n" operation \
              " x27, x28, [sp, 64]\n" operation " x29, x30, [sp, 80]\n"
#define SAVE                  \
    "sub sp, sp, 96\n" PAIRS( \
        "stp") "mov x2, sp\nadrp x3, left_stack\nstr x2, [x3, :lo12:left_stack]\n"
#define CALL "mov sp, x1\nblr x0\nbrk 0\n"
#define JUMP "mov sp, x1\nmov x30, 0\nbr x0\n"
#define LEAVE                                                                  \
    "adrp x3, left_stack\nldr x2, [x3, :lo12:left_stack]\nmov sp, x2\n" PAIRS( \
        "ldp") "add sp, sp, 96\nret\n"
#define OUTERMOST ".cfi_undefined x30\n"
#define FROM_FRAME_POINTER \
    "mov x29, sp\n.cfi_def_cfa x29, 96\n.cfi_offset x29, -16\n.cfi_offset x30, -8\n"
/* stp x29, x30, [sp, -16]!; blr x0; ldp x29, x30, [sp], 16; ret */
static const uint32_t calls_argument[] = {0xa9bf7bfd, 0xd63f0000, 0xa8c17bfd, 0xd65f03c0};
#endif

__asm__(".pushsection .text\n.balign 4");
__asm__(FUNCTION(call_without_tables, SAVE CALL));
__asm__(FUNCTION(call_with_wrong_tables, WITH_TABLES(SAVE CALL)));
__asm__(FUNCTION(call_as_outermost, WITH_TABLES(SAVE OUTERMOST CALL)));
__asm__(FUNCTION(call_with_true_tables, WITH_TABLES(SAVE FROM_FRAME_POINTER CALL)));
__asm__(FUNCTION(jump_over_old_words, SAVE JUMP));
__asm__(FUNCTION(leave_stack, LEAVE));
__asm__(".popsection");

enum { STACK_WORDS = 8192 };

static stack_switch *chosen_switch;
static void (*on_coroutine)(void);
static size_t unused_words;

static void run_coroutine(void) {
    on_coroutine();
    leave_stack();
    FAIL("the coroutine was resumed");
}

static NOINLINE void hold_block_and_switch(void *top) {
    void *volatile only_pointer;
    hidden_pointer block = new_block_in(&only_pointer);
    chosen_switch(run_coroutine, top);
    CHECK(is_intact(block));
}

static NOINLINE void own_a_stack(void) {
    _Alignas(16) uintptr_t stack[STACK_WORDS];
    hold_block_and_switch(stack + STACK_WORDS - unused_words);
    keep_alive(stack);
}

static NOINLINE void leave_return_addresses(int depth) {
    if (depth)
        leave_return_addresses(depth - 1);
    keep_alive(&depth);
}

/* What lies above the coroutine's first frame is old frames, which lead to the live ones. */
static void *try_every_switch(void *unused) {
    stack_switch *const switches[] = {call_without_tables, call_with_wrong_tables,
                                      call_as_outermost, call_with_true_tables,
                                      jump_over_old_words};
    for (size_t i = 0; i < sizeof switches / sizeof *switches; i++) {
        chosen_switch = switches[i];
        for (unused_words = 0; unused_words < 24; unused_words += 2) {
            leave_return_addresses(20);
            own_a_stack();
        }
    }
    return unused;
}

static void collect_now(void) {
    unsigned long cycles = GC_get_gc_no();
    GC_gcollect();
    CHECK_THAT(GC_get_gc_no(), >, cycles);
}

/* Dead frames are scanned here, and may keep a few. */
static void collect_twins(void) {
    enum { TWINS = 32 };
    hidden_pointer twins[TWINS];
    for (int i = 0; i < TWINS; i++)
        twins[i] = new_block(1500);
    collect_now();
    int kept = 0;
    for (int i = 0; i < TWINS; i++)
        kept += is_allocated(twins[i]);
    CHECK_LE(kept, TWINS / 2);
}

TEST(the_main_thread_collects_on_a_coroutine) {
    on_coroutine = collect_twins;
    try_every_switch(NULL);
}

TEST(another_thread_collects_on_a_coroutine) {
    on_coroutine = collect_twins;
    join_thread(start_thread(try_every_switch, NULL));
}

static volatile bool is_waiting, is_finished;

static void wait_for_cycle(void) {
    for (is_waiting = true; is_waiting;)
        sched_yield();
}

static void (*waiting_work)(void);

static void *work_and_finish(void *unused) {
    waiting_work();
    is_finished = true;
    return unused;
}

static void collect_whenever_it_waits(void (*work)(void)) {
    /* Or the twin would start a span, and the end of the last one is in a dead frame there. */
    static void *volatile before_twins;
    store(&before_twins, new_block(1500), 0);
    waiting_work = work;
    pthread_t thread = start_thread(work_and_finish, NULL);
    for (; !is_finished; sched_yield()) {
        if (is_waiting) {
            collect();
            is_waiting = false;
        }
    }
    join_thread(thread);
}

static void wait_on_every_coroutine(void) {
    on_coroutine = wait_for_cycle;
    try_every_switch(NULL);
}

TEST(a_thread_is_stopped_on_a_coroutine) {
    collect_whenever_it_waits(wait_on_every_coroutine);
}

/* Deeper than the frames of the collector and of its signal, which would overwrite the pointer. */
static NOINLINE hidden_pointer leave_pointer_far_below(void) {
    void *volatile far[STACK_WORDS];
    hidden_pointer block = new_block_in(far);
    scrub_stack();
    keep_alive((void *)far);
    return block;
}

static void (*cause_cycle)(void) = collect_now;

static void check_dead_frames_are_ignored(void) {
    hidden_pointer block = leave_pointer_far_below();
    cause_cycle();
    CHECK(!is_allocated(block));
}

static int compare_and_check(const void *one, const void *other) {
    check_dead_frames_are_ignored();
    return one < other;
}

static void check_in_handler(int signal) {
    (void)signal;
    check_dead_frames_are_ignored();
}

static NOINLINE void check_below_variable_frames(int depth) {
    char sized[depth + 1];
    memset(sized, 0, sizeof sized);
    keep_alive(sized);
    if (depth)
        check_below_variable_frames(depth - 1);
    else
        check_dead_frames_are_ignored();
    keep_alive(sized);
}

static void check_below_generated_code(void) {
    char *code = mmap(NULL, 4 * KIB, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(code != MAP_FAILED);
    memcpy(code, calls_argument, sizeof calls_argument);
    __builtin___clear_cache(code, code + sizeof calls_argument);
    CHECK_EQ(mprotect(code, 4 * KIB, PROT_READ | PROT_EXEC), 0);
    ((void (*)(void (*)(void)))code)(check_dead_frames_are_ignored);
}

static void check_below_every_sort_of_frame(void) {
    int pair[2] = {0};
    check_dead_frames_are_ignored();
    qsort(pair, 2, sizeof *pair, compare_and_check);
    CHECK(sigaction(SIGUSR1, &(struct sigaction){.sa_handler = check_in_handler}, NULL) == 0);
    CHECK_EQ(raise(SIGUSR1), 0);
    check_below_variable_frames(1000);
    check_below_generated_code();
}

TEST(dead_frames_of_the_collecting_thread_keep_nothing) {
    check_below_every_sort_of_frame();
}

static NOINLINE void jump_to_library(void) {
    GC_gcollect();
}

TEST(dead_frames_keep_nothing_after_a_tail_call) {
    hidden_pointer block = leave_pointer_far_below();
    jump_to_library();
    CHECK(!is_allocated(block));
}

TEST(dead_frames_of_a_stopped_thread_keep_nothing) {
    cause_cycle = wait_for_cycle;
    collect_whenever_it_waits(check_below_every_sort_of_frame);
}
