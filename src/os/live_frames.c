/* Recovers an outer frame's registers with the compiler's unwinder. */
#include "os/live_frames.h"

#include <stdbool.h>
#include <stddef.h>

#include "os/compiler_unwinder.h"
#include "os/interrupted.h"
#include "os/loaded_object.h"
#include "os/thread_descriptor.h"

/* The function of glibc that calls main. */
extern void start_main(void) __asm__("__libc_start_main");

struct search {
    uintptr_t sp;       /* the frame wanted, or */
    uintptr_t function; /* the function whose caller is wanted */
    int frames_beyond;  /* seen since that function */
    struct live_frames found;
};

static void walk_frames(_Unwind_Trace_Fn visit, struct search *search) {
    if (unwinder_has_tables())
        _Unwind_Backtrace(visit, search);
}

static void take_frame(struct _Unwind_Context *context, struct live_frames *frames) {
    static const int dwarf_numbers[PRESERVED_REGISTERS] = {PRESERVED_DWARF_NUMBERS};
    frames->sp = _Unwind_GetCFA(context);
    for (int i = 0; i < PRESERVED_REGISTERS; i++)
        frames->registers[i] = _Unwind_GetGR(context, dwarf_numbers[i]);
}

static _Unwind_Reason_Code find_by_sp(struct _Unwind_Context *context, void *argument) {
    struct search *search = argument;
    take_frame(context, &search->found);
    return search->found.sp < search->sp ? _URC_NO_REASON : _URC_END_OF_STACK;
}

struct live_frames live_frames_from(uintptr_t sp) {
    struct search search = {.sp = sp, .found.sp = sp};
    walk_frames(find_by_sp, &search);
    return search.found;
}

/* Linked statically, libc cannot be told from the program. */
static bool is_in_libc(uintptr_t address) {
    return are_in_one_object(address, (uintptr_t)start_main) && !is_in_executable(address);
}

static _Unwind_Reason_Code find_by_callee(struct _Unwind_Context *context, void *argument) {
    struct search *search = argument;
    uintptr_t function = _Unwind_GetRegionStart(context);
    if (!search->frames_beyond) {
        search->frames_beyond = function == search->function;
        return _URC_NO_REASON;
    }
    if (search->frames_beyond++ == 1) {
        take_frame(context, &search->found);
        return is_in_libc(function) ? _URC_NO_REASON : _URC_END_OF_STACK;
    }
    if (function == (uintptr_t)start_main)
        search->found = (struct live_frames){.sp = (uintptr_t)start_of_arguments};
    return _URC_END_OF_STACK;
}

struct live_frames live_frames_calling(void (*function)(int)) {
    struct search search = {.function = (uintptr_t)function, .found.sp = CALLER_SP()};
    walk_frames(find_by_callee, &search);
    return search.found;
}

struct thread_state without_leftovers(const struct thread_state *thread) {
    struct thread_state state = *thread;
    if (!state.context || interrupted_call_read(state.context).state == CALL_NONE)
        return state;
    const mcontext_t *machine = &((const ucontext_t *)state.context)->uc_mcontext;
    if (!is_in_libc(machine_ip(machine)))
        return state;
    state.live_from = machine_sp(machine);
    machine_registers(machine, state.registers);
    state.registers[1] = preserved_vectors(machine);
    return state;
}
