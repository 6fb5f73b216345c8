/* Learns frame rules by experiment: the unwinding library steps through a made-up stack in which
   every word tells where it lies, so its answer shows which words it read. The program's own stack
   is never involved, and a frame that is not what it seems cannot cause a fault. */
#include "os/frame_rule.h"

#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "os/instructions.h"
#include "os/x86_64/unwinder.h"
#include "os/zone.h"

/* The made-up stack, from low to high: zeros, the echo, the stage, zeros. Each word of the stage
   and the echo holds its own address less STAGE_SIZE. The zeros take no memory; they make room for
   frames of any size that the stack limit allows. */
enum {
    STAGE_SIZE = 16 << 10,
    OTHERS_AT = 2 << 10,
    BP_AT = 6 << 10,
    SP_AT = 8 << 10,
    BP_REACH = 2 << 10,
    LEAST_MARGIN = 64 << 20,
    MOST_MARGIN = 1 << 30,
};

static uintptr_t stage;
static unwinder_step *step = compiler_unwinder_step;

static bool build_stage(void) {
    const size_t filled = 2 * (size_t)STAGE_SIZE;
    struct rlimit stack;
    getrlimit(RLIMIT_STACK, &stack);
    size_t margin = LEAST_MARGIN;
    while (margin < stack.rlim_cur && margin < MOST_MARGIN)
        margin *= 2;
    char *zeros = mmap(NULL, 2 * margin + filled, PROT_READ,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (zeros == MAP_FAILED || mprotect(zeros + margin, filled, PROT_READ | PROT_WRITE) != 0)
        return false;
    uintptr_t *words = (uintptr_t *)(zeros + margin);
    for (size_t i = 0; i < filled / sizeof *words; i++)
        words[i] = (uintptr_t)&words[i] - STAGE_SIZE;
    stage = (uintptr_t)words + STAGE_SIZE;
    return true;
}

static uintptr_t read_from(uintptr_t value) {
    return value + STAGE_SIZE;
}

static struct frame_rule rule_from_answer(struct frame asked, struct frame answer) {
    const struct frame_rule last = {.kind = RULE_LAST};
    if (read_from(answer.ip) != answer.sp - sizeof(uintptr_t))
        return last;
    if (asked.bp - read_from(answer.sp) < BP_REACH && read_from(answer.bp) == asked.bp)
        return (struct frame_rule){.kind = RULE_REALIGNED,
                                   .offset = (int32_t)(read_from(answer.sp) - asked.bp)};

    uintptr_t bp_depth = answer.bp == asked.bp ? 0 : answer.sp - read_from(answer.bp);
    if (bp_depth > BP_REACH)
        return last;
    if (answer.sp > stage + SP_AT)
        return (struct frame_rule){(int32_t)(answer.sp - asked.sp), bp_depth, RULE_FROM_SP};
    if (answer.sp - asked.bp < BP_REACH)
        return (struct frame_rule){(int32_t)(answer.sp - asked.bp), bp_depth, RULE_FROM_BP};
    return last;
}

void frame_rules_prefer_libunwind(void) {
    unwinder_step *loaded = getauxval(AT_BASE) ? libunwind_load() : NULL;
    if (loaded)
        step = loaded;
}

struct frame_rule frame_rule_learn(uintptr_t ip) {
    if (!memory_is_readable(ip) || !(stage || build_stage()))
        return (struct frame_rule){.kind = RULE_LAST};
    if (returns_from_signal(ip))
        return (struct frame_rule){.kind = RULE_SIGNAL};

    struct frame asked = {.ip = ip, .sp = stage + SP_AT, .bp = stage + BP_AT};
    struct frame answer = asked;
    if (!step(&answer, stage + OTHERS_AT))
        return (struct frame_rule){.kind = RULE_GUESSED};
    if (answer.sp > stage + STAGE_SIZE) { /* a large frame: try again with its top on the stage */
        asked.sp -= answer.sp - (stage + STAGE_SIZE);
        answer = asked;
        step(&answer, stage + OTHERS_AT);
    }
    return rule_from_answer(asked, answer);
}
