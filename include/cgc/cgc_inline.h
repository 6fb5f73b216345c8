/* Part of cgc.h: a GC_malloc or GC_malloc_atomic whose size is small and known to the compiler
   takes its block without a call. Define CGC_NO_INLINE to have every one call the library. */
#ifndef CGC_INLINE_H
#define CGC_INLINE_H

#if defined __x86_64__ && defined __OPTIMIZE__ && !defined __OPTIMIZE_SIZE__ && \
    !defined CGC_NO_INLINE

#define CGC_INLINE extern __inline__ __attribute__((__always_inline__, __gnu_inline__))

extern int GC_all_interior_pointers;
/* Other names for the two calls, which clang needs in order to inline them. */
void *cgc_GC_malloc(size_t size) CGC_ALLOCATES;
void *cgc_GC_malloc_atomic(size_t size) CGC_ALLOCATES;

/* Programs compile in this layout. The thread-local cgc_free_slots points to 61 entries for blocks
   without pointers, then as many for the others. Entry n, up to 16, is for slots of n times 16
   bytes: the mask of those that are free, the address of the first, and two more words. */
CGC_INLINE void *cgc_take_free_slot(size_t has_pointers, size_t size) {
    size_t *entry, granules = size / 16 + 1, free_slots;
    void *block;
    /* Without interior pointers, a request is not padded. */
    if (!__builtin_constant_p(size) || size >= 256 || (size % 16 == 0 && !GC_all_interior_pointers))
        return NULL;
    /* Not in C, which may reuse the address after a coroutine has moved to another thread. */
    __asm__ __volatile__(
        "mov{q cgc_free_slots@gottpoff(%%rip), %0| %0, cgc_free_slots@gottpoff[rip]}\n\t"
        "mov{q %%fs:(%0), %0| %0, fs:[%0]}"
        : "=r"(entry));
    entry += 4 * (61 * has_pointers + granules);
    free_slots = entry[0];
    if (__builtin_expect(!free_slots, 0))
        return NULL;
    block = (void *)(entry[1] + (unsigned)__builtin_ctzl(free_slots) * granules * 16);
    /* A cycle may stop the thread anywhere, and must find the slot in the mask or a register.
       It does not scan a slot that is in the mask, so the caller's stores must come last. */
    __asm__ __volatile__("" : "+r"(block) : : "memory");
    entry[0] = free_slots & (free_slots - 1);
    __asm__ __volatile__("" : "+r"(block) : : "memory");
    if (!block)
        __builtin_unreachable();
    return block;
}

CGC_INLINE void *GC_malloc(size_t size) {
    void *block = cgc_take_free_slot(1, size);
    return block ? block : cgc_GC_malloc(size);
}

CGC_INLINE void *GC_malloc_atomic(size_t size) {
    void *block = cgc_take_free_slot(0, size);
    return block ? block : cgc_GC_malloc_atomic(size);
}

#endif
#endif
