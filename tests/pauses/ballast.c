/* Builds the list from its far end. */
#include "pauses/ballast.h"

#include <cgc/gc/gc.h>
#include <string.h>

static void *volatile first_link;

NOINLINE hidden_pointer add_ballast(void *(*allocate)(size_t), size_t links, size_t size) {
    hidden_pointer far_end = hide(first_link = memset(allocate(size), 0, size));
    while (links--) {
        void **link = allocate(sizeof *link);
        *link = first_link;
        first_link = link;
    }
    return far_end;
}

void require_tracking(void) {
    GC_enable_incremental();
    if (!GC_is_incremental_mode())
        check_skip("the kernel does not track writes here");
}
