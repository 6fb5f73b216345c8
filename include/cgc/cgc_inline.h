/* Part of cgc.h: cgc_new, and a GC_malloc or GC_malloc_atomic whose size is small and known to the
   compiler, take their block without a call. Define CGC_NO_INLINE to have each call the library.

   Programs compile in this layout. The thread-local cgc_free_slots points to entries of four words:
   a mask of free slots, the address of the first, their size, and a spare. There are 61 for blocks
   without pointers, then 61 for the others; entry n of each, up to 16, is for n times 16 bytes. A
   cgc_layout starts with the offset of its entry in 32 bits, or 0, whose entry is always empty. */
#ifndef CGC_INLINE_H
#define CGC_INLINE_H

#if defined __x86_64__ && defined __OPTIMIZE__ && !defined __OPTIMIZE_SIZE__ && \
    !defined CGC_NO_INLINE

#define CGC_INLINE extern __inline__ __attribute__((__always_inline__, __gnu_inline__))

extern int GC_all_interior_pointers;
/* Other names for the calls, which clang needs in order to inline them. */
void *cgc_GC_malloc(size_t size) CGC_ALLOCATES;
void *cgc_GC_malloc_atomic(size_t size) CGC_ALLOCATES;
void *cgc_new_by_call(const cgc_layout *layout) __attribute__((__malloc__));

/* NULL if the entry is empty. A slot size of 0 is read from the entry. */
CGC_INLINE void *cgc_take_slot(size_t offset, size_t slot_size) {
    size_t *entry, free_slots;
    char *entries;
    void *block;
    /* Not in C, which may reuse the address after a coroutine has moved to another thread. */
    __asm__ __volatile__(
        "mov{q cgc_free_slots@gottpoff(%%rip), %0| %0, cgc_free_slots@gottpoff[rip]}\n\t"
        "mov{q %%fs:(%0), %0| %0, fs:[%0]}"
        : "=r"(entries));
    entry = (size_t *)(void *)(entries + offset);
    free_slots = entry[0];
    if (__builtin_expect(!free_slots, 0))
        return NULL;
    slot_size = slot_size ? slot_size : entry[2];
    block = (void *)(entry[1] + (unsigned)__builtin_ctzl(free_slots) * slot_size);
    /* A cycle may stop the thread anywhere, and must find the slot in the mask or a register.
       It does not scan a slot that is in the mask, so the caller's stores must come last. */
    __asm__ __volatile__("" : "+r"(block) : : "memory");
    entry[0] = free_slots & (free_slots - 1);
    __asm__ __volatile__("" : "+r"(block) : : "memory");
    if (!block)
        __builtin_unreachable();
    return block;
}

CGC_INLINE void *cgc_take_small_block(size_t has_pointers, size_t size) {
    size_t granules = size / 16 + 1;
    /* Without interior pointers, a request is not padded. */
    if (!__builtin_constant_p(size) || size >= 256 || (size % 16 == 0 && !GC_all_interior_pointers))
        return NULL;
    return cgc_take_slot(32 * (61 * has_pointers + granules), 16 * granules);
}

CGC_INLINE void *GC_malloc(size_t size) {
    void *block = cgc_take_small_block(1, size);
    return block ? block : cgc_GC_malloc(size);
}

CGC_INLINE void *GC_malloc_atomic(size_t size) {
    void *block = cgc_take_small_block(0, size);
    return block ? block : cgc_GC_malloc_atomic(size);
}

CGC_INLINE void *cgc_new(const cgc_layout *layout) {
    const unsigned *offset = (const unsigned *)(const void *)layout;
    void *object = offset ? cgc_take_slot(__atomic_load_n(offset, __ATOMIC_RELAXED), 0) : NULL;
    return object ? object : cgc_new_by_call(layout);
}

#endif
#endif
