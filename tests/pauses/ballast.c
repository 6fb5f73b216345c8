/* The far end is made last, so that it is also late in the order of addresses. */
#include "pauses/ballast.h"

#include <cgc/gc/gc.h>
#include <string.h>

static void *volatile first_link;

NOINLINE hidden_pointer add_ballast(void *(*allocate)(size_t), size_t links, size_t size) {
    void **last = memset(allocate(sizeof *last), 0, sizeof *last);
    for (first_link = last; links--;) {
        void **link = allocate(sizeof *link);
        *link = first_link;
        first_link = link;
    }
    return hide(*last = memset(allocate(size), 0, size));
}

bool twin_is_kept(hidden_pointer twin) {
    return is_allocated(twin) && GC_size(reveal(twin)) - TWIN_SIZE < TWIN_SIZE / 8;
}

void require_tracking(void) {
    GC_enable_incremental();
    if (!GC_is_incremental_mode())
        check_skip("the kernel does not track writes here");
}
