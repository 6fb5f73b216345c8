/* Finds the thread-local variables, which are below the descriptor or above it, and what a
   finished thread still owns. */
#include "os/thread_descriptor.h"

#include <link.h>
#include <pthread.h>

#include "os/machine.h"

enum { HEADER_WORDS = 3, JOINED = -1 };

/* How far the static thread-local storage reaches from the start of a descriptor. */
static struct { size_t below, above; } reach;

static int measure_module(struct dl_phdr_info *module, size_t size, void *unused) {
    (void)size, (void)unused;
    uintptr_t start = (uintptr_t)module->dlpi_tls_data, descriptor = (uintptr_t)pthread_self();
    for (int i = 0; i < module->dlpi_phnum; i++) {
        const ElfW(Phdr) *block = &module->dlpi_phdr[i];
        if (block->p_type != PT_TLS)
            continue;
        /* Static blocks follow one another; any other is somewhere in the heap. */
        if (descriptor - start <= reach.below + block->p_memsz + block->p_align)
            reach.below = max_size(reach.below, descriptor - start);
        else if (start - descriptor <= reach.above + block->p_align)
            reach.above = max_size(reach.above, start - descriptor + block->p_memsz);
    }
    return 0;
}

void thread_locals_measure(void) {
    reach.above = max_size(reach.above, descriptor_size());
    dl_iterate_phdr(measure_module, NULL);
}

bool is_thread_local(uintptr_t descriptor, uintptr_t address) {
    return address - (descriptor - reach.below) < reach.below + reach.above;
}

/* A detached thread is recorded as being joined by itself. */
static bool is_detached(const any_word *words) {
    for (size_t i = HEADER_WORDS; i < descriptor_size() / sizeof *words; i++)
        if (words[i] == (uintptr_t)words)
            return true;
    return false;
}

struct range owned_words(uintptr_t start, uintptr_t end) {
    const any_word *words = (const any_word *)start;
    if (end - start < descriptor_size() || !starts_descriptor(words))
        return (struct range){start, end};
    bool is_released = *(const pid_t *)(start + THREAD_ID_OFFSET) == JOINED || is_detached(words);
    uintptr_t vector = thread_vector_slot(start);
    return is_released ? (struct range){vector, vector + sizeof vector}
                       : (struct range){start, reach.below ? end : start + descriptor_size()};
}
