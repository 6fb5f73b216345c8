/* Building blocks for programs that leak on purpose. They need nothing but libc, so that the same
   binary can run under other leak checkers. */
#ifndef CGC_TESTS_LEAK_LEAKING_H
#define CGC_TESTS_LEAK_LEAKING_H

#include <stdio.h>
#include <stdlib.h>

/* Keeps a function's frame, and its name, in every stack. */
#define OWN_FRAME __attribute__((noinline))

#define REQUIRE(condition) ((condition) ? (void)0 : requirement_failed(#condition, __LINE__))

__attribute__((noreturn)) static inline void requirement_failed(const char *text, int line) {
    fprintf(stderr, "line %d: %s\n", line, text);
    abort();
}

/* Makes the compiler believe that the block is used, and the call before it not a tail call. */
static inline void use(const void *block) {
    __asm__ volatile("" : : "r"(block) : "memory");
}

/* A zeroed block whose first word is `child`. */
__attribute__((always_inline)) static inline void **parent_of(void *child, size_t size) {
    void **block = (void **)calloc(1, size);
    REQUIRE(block);
    block[0] = child;
    use(block);
    return block;
}

__attribute__((always_inline)) static inline void **leaf(size_t size) {
    return parent_of(NULL, size);
}

#endif
