/* One step with the compiler's unwinder. That can only start from its own caller, so the caller is
   a stub whose call-frame information claims that the frame in question called it. */
#include "os/x86_64/unwinder.h"

#include <stddef.h>

#include "os/compiler_unwinder.h"

struct walk {
    struct frame *frame;
    bool passed_frame;
    bool found_caller;
};

INTERNAL void backtrace_as_if_called_by(_Unwind_Trace_Fn visit, struct walk *walk,
                                        const struct frame *frame, uintptr_t others);

_Static_assert(offsetof(struct frame, sp) == 8 && offsetof(struct frame, bp) == 16,
               "the stub reads these fields");

__asm__(".pushsection .text\n"
        ".globl backtrace_as_if_called_by\n"
        ".hidden backtrace_as_if_called_by\n"
        ".type backtrace_as_if_called_by, @function\n"
        "backtrace_as_if_called_by:\n"
        ".cfi_startproc\n"
        "    push %rcx\n"
        "    push %rcx\n"
        "    push 16(%rdx)\n"
        "    push 8(%rdx)\n"
        "    push (%rdx)\n"
        /* The frame's address is *(rsp + 8); rip is at rsp, rbp at rsp + 16, the rest above it. */
        ".cfi_escape 0x0f, 3, 0x77, 8, 0x06\n"
        ".cfi_escape 0x10, 16, 2, 0x77, 0\n"
        ".cfi_escape 0x10, 6, 2, 0x77, 16\n"
        ".irp number, 0, 1, 2, 3, 4, 5, 8, 9, 10, 11, 12, 13, 14, 15\n"
        ".cfi_escape 0x10, \\number, 2, 0x77, 24\n"
        ".endr\n"
        "    call _Unwind_Backtrace@PLT\n"
        "    add $40, %rsp\n"
        "    ret\n"
        ".cfi_endproc\n"
        ".size backtrace_as_if_called_by, . - backtrace_as_if_called_by\n"
        ".popsection\n");

static _Unwind_Reason_Code visit_frame(struct _Unwind_Context *context, void *argument) {
    struct walk *walk = argument;
    if (!walk->passed_frame) {
        walk->passed_frame = _Unwind_GetCFA(context) == walk->frame->sp;
        return _URC_NO_REASON;
    }
    walk->frame->ip = _Unwind_GetIP(context);
    walk->frame->sp = _Unwind_GetCFA(context);
    walk->frame->bp = _Unwind_GetGR(context, COLUMN_FP);
    walk->found_caller = true;
    return _URC_END_OF_STACK;
}

bool compiler_unwinder_step(struct frame *frame, uintptr_t others) {
    struct walk walk = {.frame = frame};
    if (unwinder_has_tables())
        backtrace_as_if_called_by(visit_frame, &walk, frame, others);
    return walk.found_caller;
}
