/* For a library that arrives as part of a plugin, in a process that already has its malloc. */
#ifndef CGC_API_GUEST_H
#define CGC_API_GUEST_H

#include "base/basics.h"

/* A plugin that binds to our malloc all the same, by RTLD_DEEPBIND or by holding libcgc.a, must
   be given glibc's blocks, since the host may free them. */
extern INTERNAL bool is_guest;
void *guest_allocate(size_t size, size_t alignment, bool zeroed);

#endif
