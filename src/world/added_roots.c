/* The list of added roots. */
#include "world/added_roots.h"

#include "base/log.h"

struct meta_array added_roots;

void added_roots_add(uintptr_t start, uintptr_t end) {
    struct range *added = meta_array_append(&added_roots, sizeof *added);
    if (!added)
        log_fatal("no memory to record a root");
    *added = (struct range){start, end};
}

void added_roots_remove(uintptr_t start, uintptr_t end) {
    struct range *list = added_roots.items;
    for (size_t i = added_roots.count; i-- > 0;)
        if (list[i].start >= start && list[i].end <= end)
            list[i] = list[--added_roots.count];
}
