/* Hides pointers, wipes their stale copies, and reads the process's memory use. */
#include "support/memory.h"

#include "support/check.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

hidden_pointer hide(const void *pointer) {
    return ~(uintptr_t)pointer;
}

void *reveal(hidden_pointer hidden) {
    return (void *)~hidden;
}

#if __has_attribute(zero_call_used_regs)
__attribute__((zero_call_used_regs("all")))
#endif
void scrub_stack(void) {
    char dead_frames[32 * KIB];
    explicit_bzero(dead_frames, sizeof dead_frames);
}

/* Binding its call saves the vector registers, which below the scrubbed frames would stay there. */
__attribute__((constructor)) static void bind_scrubbing(void) {
    static void (*volatile scrub)(void) = scrub_stack;
    scrub();
}

bool is_filled(const void *block, int byte, size_t size) {
    const unsigned char *bytes = block;
    return size == 0 || (bytes[0] == (unsigned char)byte && !memcmp(bytes, bytes + 1, size - 1));
}

/* Does not allocate, so that measuring leaves the heap as it is. */
static size_t status_bytes(const char *field) {
    char status[4096];
    int file = open("/proc/thread-self/status", O_RDONLY);
    ssize_t length = read(file, status, sizeof status - 1);
    CHECK(length > 0);
    close(file);
    status[length] = '\0';
    const char *line = strstr(status, field);
    CHECK(line);
    return strtoul(line + strlen(field), NULL, 10) * KIB;
}

size_t resident_bytes(void) {
    return status_bytes("VmRSS:");
}

size_t peak_resident_bytes(void) {
    return status_bytes("VmHWM:");
}

size_t mapped_bytes(void) {
    return status_bytes("VmSize:");
}
