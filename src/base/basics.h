/* Attributes, sizes and bit arithmetic that every layer uses. */
#ifndef CGC_BASE_BASICS_H
#define CGC_BASE_BASICS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define EXPORT __attribute__((visibility("default")))
/* On a declaration of shared state, so that it is reached without the global offset table. */
#define INTERNAL __attribute__((visibility("hidden")))
#define ALWAYS_INLINE inline __attribute__((always_inline))
/* For a fast path, which then spans as few of the processor's fetch lines as it can. */
#define LINE_ALIGNED __attribute__((aligned(64)))
/* For code that every process runs as it loads us. It lies together, so that a program that never
   allocates brings few of our pages into memory. */
#define START_UP __attribute__((section(".text.startup")))
#define NEVER_INLINE __attribute__((noinline))
#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define LENGTH_OF(array) (sizeof(array) / sizeof((array)[0]))

/* A thread can be stopped at any instruction. This makes `pointer` exist in a register here, after
   the stores above and before those below, where the collector will see it. */
#define HOLD_POINTER(pointer) __asm__ volatile("" : "+r"(pointer) : : "memory")

/* Zeroes the scratch registers on return: an address left in one could hide a leak for good. */
#if __has_attribute(zero_call_used_regs)
#define LEAVES_NO_COPIES __attribute__((zero_call_used_regs("all-gpr")))
#else
#define LEAVES_NO_COPIES
#endif

/* Its callers assume that it changes every register that a call may change. */
#if __has_attribute(noipa)
#define OPAQUE __attribute__((noipa))
#else
#define OPAQUE NEVER_INLINE
#endif

#define LOAD_RELAXED(place) __atomic_load_n(&(place), __ATOMIC_RELAXED)
#define LOAD_ACQUIRE(place) __atomic_load_n(&(place), __ATOMIC_ACQUIRE)
#define STORE_RELAXED(place, value) __atomic_store_n(&(place), value, __ATOMIC_RELAXED)
#define STORE_RELEASE(place, value) __atomic_store_n(&(place), value, __ATOMIC_RELEASE)
#define ADD_RELAXED(place, amount) __atomic_add_fetch(&(place), amount, __ATOMIC_RELAXED)

#define KILOBYTES(count) ((size_t)(count) << 10)
#define MEGABYTES(count) ((size_t)(count) << 20)

/* A word of the program's memory, whatever its declared type. */
typedef uintptr_t __attribute__((may_alias)) any_word;

static inline uintptr_t unaligned_word_at(uintptr_t address) {
    uintptr_t word;
    __builtin_memcpy(&word, (const void *)address, sizeof word);
    return word;
}

enum { CACHE_LINE = 64 };

/* For a few whole lines. The compiler would use an instruction that takes longer to start. */
static ALWAYS_INLINE void zero_lines(void *start, size_t size) {
#pragma GCC unroll 4
    for (size_t at = 0; at < size; at += CACHE_LINE) {
        __builtin_memset((char *)start + at, 0, CACHE_LINE);
        __asm__("" : : : "memory");
    }
}

/* The builtin asks only to read on baseline x86-64, though every processor accepts this. */
static inline void prefetch_for_writing(const void *address) {
#ifdef __x86_64__
    __asm__ volatile("prefetchw %0" : : "m"(*(const char *)address));
#else
    __builtin_prefetch(address, 1);
#endif
}

struct range {
    uintptr_t start, end;
};

static inline struct range range_of(const void *start, size_t size) {
    return (struct range){(uintptr_t)start, (uintptr_t)start + size};
}

typedef void range_visitor(void *context, uintptr_t start, uintptr_t end);

static inline size_t min_size(size_t a, size_t b) {
    return a < b ? a : b;
}

static inline size_t max_size(size_t a, size_t b) {
    return a > b ? a : b;
}

/* These stop at 0, and at a size that no allocation can have. */

static inline size_t saturating_subtract(size_t a, size_t b) {
    return a - min_size(b, a);
}

static inline size_t saturating_add(size_t a, size_t b) {
    return a + b < a ? SIZE_MAX : a + b;
}

static inline size_t saturating_multiply(size_t a, size_t b) {
    size_t product;
    return __builtin_mul_overflow(a, b, &product) ? SIZE_MAX : product;
}

/* `unit` is a power of two. */
static inline uintptr_t align_down(uintptr_t value, size_t unit) {
    return value & ~(uintptr_t)(unit - 1);
}

static inline uintptr_t align_up(uintptr_t value, size_t unit) {
    return align_down(value + unit - 1, unit);
}

static inline unsigned lowest_bit(uint64_t bits) {
    return (unsigned)__builtin_ctzll(bits);
}

static inline unsigned highest_bit(uint64_t bits) {
    return 63 - (unsigned)__builtin_clzll(bits);
}

/* Written out because the builtin is a library call on baseline x86-64. */
static inline unsigned count_bits(uint64_t bits) {
    bits -= bits >> 1 & 0x5555555555555555;
    bits = (bits & 0x3333333333333333) + (bits >> 2 & 0x3333333333333333);
    return (unsigned)(((bits + (bits >> 4)) & 0x0f0f0f0f0f0f0f0f) * 0x0101010101010101 >> 56);
}

/* A word with its lowest `count` bits set; all of them from 64 up. */
static inline uint64_t low_bits(size_t count) {
    return count >= 64 ? ~(uint64_t)0 : ((uint64_t)1 << count) - 1;
}

/* Removes the lowest run of set bits from a word that has one, and gives its bounds. */
static inline struct range take_bit_run(uint64_t *bits) {
    unsigned first = lowest_bit(*bits);
    uint64_t carried = *bits + ((uint64_t)1 << first);
    *bits &= carried;
    return (struct range){first, carried ? lowest_bit(carried) : 64};
}

#endif
