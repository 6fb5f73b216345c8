/* Named test cases, and the checks that they make. A test program has no main: every case runs in
   a process of its own, and `PROGRAM CASE` runs one without forking, for a debugger. */
#ifndef SUPPORT_CHECK_H
#define SUPPORT_CHECK_H

#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

struct check_case {
    const char *name;
    void (*run)(void);
    const char *settings;
    struct check_case *next;
};

void check_register(struct check_case *test);

/* A case that starts the program afresh with `settings`, such as "CGC_STRESS=64K CGC_STATS=1". */
#define TEST_WITH(name, settings)                                    \
    static void name(void);                                          \
    __attribute__((constructor)) static void register_##name(void) { \
        static struct check_case test = {#name, name, settings, 0};  \
        check_register(&test);                                       \
    }                                                                \
    static void name(void)

#define TEST(name) TEST_WITH(name, 0)

enum { CHECK_SKIPPED = 77 };

__attribute__((noreturn, format(printf, 3, 4))) void check_fail(const char *file, int line,
                                                                const char *format, ...);
/* Ends a case that this system cannot run. */
__attribute__((noreturn)) void check_skip(const char *reason);

#define FAIL(...) check_fail(__FILE__, __LINE__, __VA_ARGS__)
#define CHECK(condition) ((condition) ? (void)0 : FAIL("%s", #condition))

/* Compares integers or pointers, and prints both values on failure. */
#define CHECK_THAT(left, relation, right)                                                         \
    __extension__({                                                                               \
        intmax_t left_value = (intmax_t)(left);                                                   \
        intmax_t right_value = (intmax_t)(right);                                                 \
        if (!(left_value relation right_value))                                                   \
            FAIL("%s %s %s: %jd against %jd", #left, #relation, #right, left_value, right_value); \
    })
#define CHECK_EQ(left, right) CHECK_THAT(left, ==, right)
#define CHECK_LE(left, right) CHECK_THAT(left, <=, right)
#define CHECK_GE(left, right) CHECK_THAT(left, >=, right)

struct check_outcome {
    int status; /* as from waitpid */
    char errors[16384];
};

/* Runs `action` in a child process and keeps the start of what it writes to standard error. */
void check_capture(void (*action)(void), struct check_outcome *outcome);
/* Whether `action` aborts with `message` on standard error. */
bool check_aborts(void (*action)(void), const char *message);

#ifdef __cplusplus
}
#endif

#endif
