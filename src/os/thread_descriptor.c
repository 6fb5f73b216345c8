/* The layout is that of x86-64, where the descriptor starts with a header that the ABI fixes. */
#include "os/thread_descriptor.h"

#include <link.h>
#include <pthread.h>

/* The header's words are the descriptor, its table of thread-local blocks, and itself again. */
enum { HEADER_WORDS = 3, THREAD_ID_OFFSET = 0x2d0, DESCRIPTOR_SIZE = 2304, JOINED = -1 };

static size_t thread_locals_size;

static int measure_module(struct dl_phdr_info *module, size_t size, void *unused) {
    (void)size, (void)unused;
    size_t depth = (uintptr_t)pthread_self() - (uintptr_t)module->dlpi_tls_data;
    size_t own = 0;
    for (int i = 0; i < module->dlpi_phnum; i++)
        if (module->dlpi_phdr[i].p_type == PT_TLS)
            own = module->dlpi_phdr[i].p_memsz + module->dlpi_phdr[i].p_align;
    /* Static blocks follow one another; any other is somewhere in the heap. */
    if (depth <= thread_locals_size + own)
        thread_locals_size = max_size(thread_locals_size, depth);
    return 0;
}

void thread_locals_measure(void) {
    dl_iterate_phdr(measure_module, NULL);
}

bool is_thread_local(uintptr_t descriptor, uintptr_t address) {
    return address - (descriptor - thread_locals_size) < thread_locals_size + DESCRIPTOR_SIZE;
}

/* A detached thread is recorded as being joined by itself. */
static bool is_detached(const any_word *words) {
    for (size_t i = HEADER_WORDS; i < DESCRIPTOR_SIZE / sizeof *words; i++)
        if (words[i] == (uintptr_t)words)
            return true;
    return false;
}

uintptr_t end_of_owned_words(uintptr_t start, uintptr_t end) {
    const any_word *words = (const any_word *)start;
    if (end - start < DESCRIPTOR_SIZE || words[0] != start || words[2] != start)
        return end;
    bool is_released = *(const pid_t *)(start + THREAD_ID_OFFSET) == JOINED || is_detached(words);
    return is_released ? (uintptr_t)&words[HEADER_WORDS] : end;
}
