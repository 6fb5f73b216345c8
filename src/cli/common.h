/* Errors, memory and files for the command. Whatever fails here ends it, so callers do not check.
   The command is short-lived and frees only what it allocates in bulk. */
#ifndef CGC_CLI_COMMON_H
#define CGC_CLI_COMMON_H

#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>

#include "base/basics.h"
#include "base/text.h"

#define PRINTS(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

/* The last two are a shell's. */
enum { STATUS_ERROR = 2, STATUS_CANNOT_RUN = 126, STATUS_NOT_FOUND = 127 };

void complain(const char *format, ...) PRINTS(1);
_Noreturn void fail_with(int status, const char *format, ...) PRINTS(2);
#define fail(...) fail_with(STATUS_ERROR, __VA_ARGS__)

/* The result of an allocation, unless it is NULL. */
void *allocated(void *block) __attribute__((returns_nonnull));
void *zeroed_array(size_t count, size_t item_size) __attribute__((returns_nonnull));
char *formatted(const char *format, ...) PRINTS(1) __attribute__((returns_nonnull));

/* A growing array; all zeroes is an empty one. */
#define VECTOR(type)     \
    struct {             \
        type *items;     \
        size_t count;    \
        size_t capacity; \
    }
#define VECTOR_PUSH(vector, item)                                                          \
    ((vector).items = vector_with_room((vector).items, (vector).count, &(vector).capacity, \
                                       sizeof(__typeof__(*(vector).items))),               \
     (vector).items[(vector).count++] = (item))
void *vector_with_room(void *items, size_t count, size_t *capacity, size_t item_size)
    __attribute__((returns_nonnull));

/* Orders two numbers as qsort wants. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

/* The rest of `descriptor` with a NUL after it, or NULL with errno set. `size` may be NULL. */
char *read_descriptor(int descriptor, size_t *size);
char *read_file(const char *path, size_t *size);

char *skip_byte_order_mark(char *text);
const char *base_name(const char *path);
char *directory_of(const char *path);
bool same_file(const char *path, const char *other_path);

#endif
