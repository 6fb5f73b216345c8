/* Loses the number of blocks in its argument, from 100,000 stacks. */
#include "leak/leaking.h"

enum { DIGITS = 5, STACKS = 100000 };

static inline void descend(int digits, int site, long blocks) __attribute__((always_inline));

#define DIGIT(n)                                                         \
    OWN_FRAME static void digit_##n(int digits, int site, long blocks) { \
        descend(digits, site, blocks);                                   \
        use(__func__);                                                   \
    }
#define EACH_DIGIT(F) F(0) F(1) F(2) F(3) F(4) F(5) F(6) F(7) F(8) F(9)
#define NAME(n) digit_##n,

EACH_DIGIT(DIGIT)

static inline void descend(int digits, int site, long blocks) {
    static void (*const functions[])(int, int, long) = {EACH_DIGIT(NAME)};
    if (digits > 0)
        functions[site % 10](digits - 1, site / 10, blocks);
    else
        for (long i = 0; i < blocks; i++)
            use(malloc(24));
}

int main(int count, char **arguments) {
    REQUIRE(count == 2);
    for (int site = 0; site < STACKS; site++)
        descend(DIGITS, site, strtol(arguments[1], NULL, 10) / STACKS);
    return 0;
}
