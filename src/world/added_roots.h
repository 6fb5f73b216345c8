/* Ranges that the program has named as roots. Changing them needs the cycle lock. */
#ifndef CGC_WORLD_ADDED_ROOTS_H
#define CGC_WORLD_ADDED_ROOTS_H

#include "os/meta.h"

/* Of struct range. */
extern INTERNAL struct meta_array added_roots;

void added_roots_add(uintptr_t start, uintptr_t end);
/* Removes those that lie wholly inside the range. */
void added_roots_remove(uintptr_t start, uintptr_t end);

#endif
