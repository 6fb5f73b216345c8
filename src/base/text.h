/* Small things about strings, for the library and the command alike. */
#ifndef CGC_BASE_TEXT_H
#define CGC_BASE_TEXT_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

static inline bool starts_with(const char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

static inline const char *plural(uint64_t count) {
    return count == 1 ? "" : "s";
}

#endif
