/* The two libraries that can read call-frame information, behind one question: given these
   registers, what were the caller's? Calls must not overlap. */
#ifndef CGC_OS_X86_64_UNWINDER_H
#define CGC_OS_X86_64_UNWINDER_H

#include "os/frame_rule.h"

/* Replaces `frame` by its caller, whose ip is 0 at the end of a stack. Every other register is
   taken to hold `others`. False if there is no information on the function. */
typedef bool unwinder_step(struct frame *frame, uintptr_t others);

/* Needs no loading, so it works before the first constructor has run. */
unwinder_step compiler_unwinder_step;

/* Loads libunwind where the program cannot see its symbols. NULL if the library was built without
   it or it cannot be had. Allocates, and must not be called from inside malloc. */
unwinder_step *libunwind_load(void);

#endif
