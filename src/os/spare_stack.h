/* For work that needs more stack than a coroutine or a signal handler may have. */
#ifndef CGC_OS_SPARE_STACK_H
#define CGC_OS_SPARE_STACK_H

/* Calls `run` in this thread, on a stack that is large enough wherever the program happens to be,
   and that is no root. The program's signals wait meanwhile; requests to stop do not. */
void run_on_spare_stack(void (*run)(void *argument), void *argument);

#endif
