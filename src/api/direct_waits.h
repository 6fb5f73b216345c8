/* What a wrapper calls in a static program, where it has taken the place of libc's function. */
#ifndef CGC_API_DIRECT_WAITS_H
#define CGC_API_DIRECT_WAITS_H

/* The function of that name, or one that fails with ENOSYS. */
void *direct_definition(const char *name);

#endif
