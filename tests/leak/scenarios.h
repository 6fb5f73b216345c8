/* The main function of a program that runs the one scenario named by its argument. */
#ifndef CGC_TESTS_LEAK_SCENARIOS_H
#define CGC_TESTS_LEAK_SCENARIOS_H

#include <string.h>

#include "leak/leaking.h"

struct scenario {
    const char *name;
    void (*run)(void);
};

#define SCENARIO(function) \
    { #function, function }

#define SCENARIOS(...)                                                          \
    int main(int count, char **arguments) {                                     \
        static const struct scenario scenarios[] = {__VA_ARGS__, {NULL, NULL}}; \
        const struct scenario *scenario = scenarios;                            \
        REQUIRE(count == 2);                                                    \
        while (scenario->name && strcmp(scenario->name, arguments[1]) != 0)     \
            scenario++;                                                         \
        REQUIRE(scenario->run);                                                 \
        scenario->run();                                                        \
        return 0;                                                               \
    }

/* Loses a block, and leaves no copy of its address in a frame or a register that is still used. */
OWN_FRAME static __attribute__((unused)) void lose_bytes(size_t size) {
    void *volatile far_down[256];
    far_down[0] = malloc(size);
    use(far_down[0]);
}

#endif
