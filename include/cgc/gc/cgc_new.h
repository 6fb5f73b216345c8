// What gc_cpp.h and gc_allocator.h share: the way a failed allocation is reported in C++.
#ifndef CGC_GC_NEW_H
#define CGC_GC_NEW_H

#include "gc.h"

#include <new>

inline void *cgc_or_bad_alloc(void *block) {
    if (block)
        return block;
#if defined(GC_NEW_ABORTS_ON_OOM) || !defined(__EXCEPTIONS)
    GC_abort_on_oom();
#else
    throw std::bad_alloc();
#endif
}

#endif
