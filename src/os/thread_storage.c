/* Follows a thread's descriptor to its dynamic thread vector and its tables of keys. */
#include "os/thread_storage.h"

#include <malloc.h>
#include <pthread.h>

#include "os/machine.h"

enum { KEY_TABLES = 32, CHUNK_FLAGS = 7 };

/* Entry -1 holds the length in its first word, and entry 0 is not a module's. */
struct vector_entry {
    uintptr_t start, allocation;
};

extern __typeof__(malloc) __libc_malloc __attribute__((weak));

static size_t readable_bytes(const struct maps *maps, uintptr_t address) {
    const struct mapping *mapping = maps_find(maps, address);
    return mapping && mapping->readable ? mapping->end - address : 0;
}

static void visit_modules(const struct maps *maps, uintptr_t descriptor, range_visitor *visit,
                          void *context) {
    uintptr_t slot = thread_vector_slot(descriptor);
    if (readable_bytes(maps, slot) < sizeof slot)
        return;
    const struct vector_entry *length = (const struct vector_entry *)*(const any_word *)slot - 1;
    size_t readable = readable_bytes(maps, (uintptr_t)length) / sizeof *length;
    for (size_t i = 2; i < readable && i - 2 < length->start; i++)
        if (length[i].allocation)
            visit(context, length[i].allocation, 0);
}

static void visit_keys(const struct maps *maps, uintptr_t descriptor, range_visitor *visit,
                       void *context) {
    const any_word *word = (const any_word *)descriptor;
    const any_word *end =
        word + min_size(readable_bytes(maps, descriptor), descriptor_size()) / sizeof *word;
    while (word + KEY_TABLES <= end && !starts_key_tables(word))
        word++;
    for (size_t i = 1; word + KEY_TABLES <= end && i < KEY_TABLES; i++)
        if (word[i])
            visit(context, word[i], word[i] + KEY_TABLE_BYTES);
}

void thread_storage_visit(const struct maps *maps, uintptr_t descriptor, range_visitor *visit,
                          void *context) {
    visit_modules(maps, descriptor, visit, context);
    visit_keys(maps, descriptor, visit, context);
}

/* glibc's malloc_usable_size also reads past the block, which faults if it was just freed. */
size_t foreign_block_size(const struct maps *maps, uintptr_t block) {
    const any_word *header = (const any_word *)block - 1;
    size_t readable = readable_bytes(maps, block);
    if (!readable)
        return 0;
    if (malloc != __libc_malloc)
        return malloc_usable_size((void *)block);
    return min_size((*header & ~(uintptr_t)CHUNK_FLAGS) - sizeof *header, readable);
}
