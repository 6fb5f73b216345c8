/* The library's fork handlers. */
#ifndef CGC_COLLECT_FORKS_H
#define CGC_COLLECT_FORKS_H

/* Registers our fork handlers, once. The first to be registered is the last to lock. */
void forks_prepare(void);

#endif
