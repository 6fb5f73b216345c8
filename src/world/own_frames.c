/* Unwinds a stopped thread to its outermost frame. Unwind tables are wrong across a switch of
   stacks, and an array holds old return addresses, so a walk could get there by luck: each return
   address must also follow a call that can have led to the frame below it. */
#include "world/own_frames.h"

#include <dlfcn.h>

#include "os/instructions.h"
#include "os/thread_descriptor.h"
#include "os/unwind_table.h"

enum {
    KNOWN_SITES = 512,
    BELOW_SP = 128,       /* an epilogue's saved registers stay in the red zone */
    START_FRAME = 64,     /* the most that _start takes, below the program's arguments */
    SWITCH_LOOKBACK = 32, /* from a switch of stacks to the end of the call that follows it */
    CLONE_LOOKBACK = 64,  /* likewise from the system call that makes a thread */
    STUB_BYTES = 24,
    STUB_ALIGNMENT = 8,
    GENERATED_FRAME_BYTES = 2048,
    ADDRESS_BITS = 48, /* the rest of a return address may be a signature */
};

/* What is known of a place in the code. */
struct site {
    uintptr_t ip;
    unsigned stop; /* the one in which this was learned */
    bool is_generated;
    bool is_return_address; /* it follows a call, and no switch of stacks */
    struct range function;
    uintptr_t target;         /* of that call, if it is direct */
    uintptr_t vouched_callee; /* a function that the target is known to lead to */
    struct unwind_row row;
};

static struct {
    const struct maps *maps;
    unsigned stop;
    struct site *sites;
} known;

void own_frames_begin(const struct maps *maps) {
    known.maps = maps;
    known.stop++;
    if (!known.sites)
        known.sites = meta_alloc(KNOWN_SITES * sizeof *known.sites);
}

static bool is_code(uintptr_t start, uintptr_t end) {
    const struct mapping *mapping = maps_find(known.maps, start);
    return mapping && mapping->executable && mapping->readable && end <= mapping->end;
}

/* A call may be the last instruction of its function, so `is_waiting` looks a byte back. */
static struct site learn(uintptr_t ip, bool is_waiting) {
    struct site site = {.ip = ip, .stop = known.stop, .row.base = -1};
    struct dl_find_object object;
    if (!is_code(ip - is_waiting, ip))
        return site;
    site.is_generated = _dl_find_object((void *)(ip - is_waiting), &object) != 0;
    struct unwind_entry entry = unwind_entry_find(known.maps, ip - is_waiting);
    if (!entry.record)
        return site;
    site.function = entry.function;
    site.row = unwind_row_at(&entry, ip - is_waiting);
    struct range before = {max_size(ip - SWITCH_LOOKBACK, entry.function.start), ip};
    site.is_return_address = is_waiting && is_code(ip - CALL_BYTES, ip) &&
                             follows_call(ip, &site.target) && !may_switch_stacks(before);
    return site;
}

static struct site *site_at(uintptr_t ip) {
    struct site *site = &known.sites[(ip ^ ip >> 9) % KNOWN_SITES];
    if (site->ip != ip || site->stop != known.stop)
        *site = learn(ip, true);
    return site;
}

static bool accepts_nothing(uintptr_t target, const void *context) {
    (void)target, (void)context;
    return false;
}

/* The stubs that lead to other objects share one entry in the tables, or have none. */
static bool enters_function(uintptr_t target, const void *context) {
    const struct range *callee = context;
    struct range stub = {target, target + STUB_BYTES};
    return (target >= callee->start && target < callee->end) ||
           unwind_entry_find(known.maps, target).function.start == target ||
           (target % STUB_ALIGNMENT == 0 && is_code(stub.start, stub.end) &&
            may_jump_out(stub, accepts_nothing, NULL));
}

/* A call reaches another function than it names by way of a stub or a tail call. */
static bool may_have_called(struct site *site, struct range callee) {
    if (!site->target || site->target == callee.start ||
        (callee.start && site->vouched_callee == callee.start))
        return true;
    struct range named = unwind_entry_find(known.maps, site->target).function;
    named = (struct range){site->target, named.end ? named.end : site->target + STUB_BYTES};
    if (!is_code(named.start, named.end) || !may_jump_out(named, enters_function, &callee))
        return false;
    site->vouched_callee = callee.start;
    return true;
}

struct walk {
    struct stack_frame frame;
    struct range stack;
};

static bool read_word(const struct walk *walk, uintptr_t address, uintptr_t *word) {
    if (address % sizeof *word || address < walk->stack.start || address >= walk->stack.end ||
        address + BELOW_SP < walk->frame.sp)
        return false;
    *word = *(const any_word *)address;
    return true;
}

static bool step_by_row(struct walk *walk, struct unwind_row row) {
    const struct stack_frame *frame = &walk->frame;
    struct stack_frame caller = {frame->link, 0, frame->fp, 0};
    caller.sp = (row.base == COLUMN_SP ? frame->sp : frame->fp) + row.offset;
    if ((row.base != COLUMN_SP && row.base != COLUMN_FP) || caller.sp < frame->sp + !frame->link ||
        (row.return_slot != SLOT_UNCHANGED &&
         !read_word(walk, caller.sp + row.return_slot, &caller.ip)))
        return false;
    if (row.fp_slot != SLOT_UNCHANGED && !read_word(walk, caller.sp + row.fp_slot, &caller.fp))
        caller.fp = 0;
    caller.ip &= low_bits(ADDRESS_BITS);
    walk->frame = caller;
    return true;
}

/* A compiler at run time leaves no tables. Its frames are taken to end at the first return address
   of other code. */
static bool step_over_generated(struct walk *walk) {
    uintptr_t word, end = walk->frame.sp + GENERATED_FRAME_BYTES;
    for (uintptr_t at = walk->frame.sp; at < end && read_word(walk, at, &word); at += sizeof at) {
        word &= low_bits(ADDRESS_BITS);
        if (site_at(word)->is_return_address) {
            walk->frame = (struct stack_frame){word, at + sizeof at, walk->frame.fp, 0};
            return true;
        }
    }
    return false;
}

static bool step_out_of_handler(struct walk *walk) {
    uintptr_t ip = walk->frame.ip;
    uintptr_t context = is_code(ip, ip + SIGRETURN_BYTES) ? signal_context_of(&walk->frame) : 0;
    if (!context ||
        context + offsetof(ucontext_t, uc_mcontext) + sizeof(mcontext_t) > walk->stack.end)
        return false;
    walk->frame = interrupted_frame((const ucontext_t *)context);
    return walk->frame.sp > context;
}

/* A coroutine's first function may also say that it has no caller. A thread's has just been born
   in a system call. */
static bool starts_thread(const struct site *site) {
    struct range before = {site->ip - CLONE_LOOKBACK, site->ip};
    return site->row.return_slot == SLOT_UNDEFINED && is_code(before.start, before.end) &&
           may_make_system_call(before);
}

static bool starts_program(const struct walk *walk) {
    uintptr_t arguments = (uintptr_t)start_of_arguments;
    return arguments < walk->stack.end &&
           walk->frame.sp + START_FRAME - arguments <= 2 * START_FRAME;
}

bool is_on_own_frames(const struct thread_state *thread, struct range stack) {
    if (!known.sites)
        return false;
    struct walk walk = {thread->context ? interrupted_frame(thread->context) : thread->caller,
                        stack};
    struct site site = learn(walk.frame.ip, !thread->context);
    while (walk.frame.sp >= stack.start && walk.frame.sp < stack.end) {
        if (starts_program(&walk) || starts_thread(&site))
            return true;
        if (!(site.is_generated ? step_over_generated(&walk) : step_by_row(&walk, site.row)))
            return false;
        struct site *caller = site_at(walk.frame.ip);
        if (caller->is_generated || starts_program(&walk) ||
            (caller->is_return_address && may_have_called(caller, site.function)))
            site = *caller;
        else if (step_out_of_handler(&walk))
            site = learn(walk.frame.ip, false);
        else
            return false;
    }
    return false;
}
