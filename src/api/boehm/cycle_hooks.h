/* The part that Boehm's interface plays in each cycle over GC_* blocks. */
#ifndef CGC_API_BOEHM_CYCLE_HOOKS_H
#define CGC_API_BOEHM_CYCLE_HOOKS_H

void cycle_hooks_install(void);

#endif
