/* glibc's calls that steer its allocator and ask about it. */
#include <errno.h>
#include <malloc.h>
#include <stdio.h>

#include "alloc/caches.h"
#include "base/options.h"
#include "collect/cycle.h"
#include "collect/totals.h"
#include "heap/page_runs.h"

EXPORT int malloc_trim(size_t pad) {
    if (options.mode == MODE_PROTECT)
        cycle_run(POOL_MALLOC, false);
    if (own_cache)
        cache_flush(own_cache);
    lock_acquire(&page_lock);
    bool returned = page_runs_trim_to(pad);
    lock_release(&page_lock);
    return returned;
}

/* Every parameter tunes a mechanism of glibc's own. It too accepts those it does not know. */
EXPORT int mallopt(int parameter, int value) {
    (void)parameter, (void)value;
    return 1;
}

EXPORT struct mallinfo2 mallinfo2(void) {
    size_t used = pool_bytes(POOL_MALLOC), held = max_size(page_runs_held_bytes(), used);
    return (struct mallinfo2){.arena = held,
                              .uordblks = used,
                              .fordblks = held - used,
                              .keepcost = saturating_subtract(held, page_runs_used_bytes())};
}

EXPORT struct mallinfo mallinfo(void) {
    struct mallinfo2 wide = mallinfo2();
    return (struct mallinfo){.arena = (int)wide.arena,
                             .uordblks = (int)wide.uordblks,
                             .fordblks = (int)wide.fordblks,
                             .keepcost = (int)wide.keepcost};
}

EXPORT void malloc_stats(void) {
    totals_print_heap();
}

EXPORT int malloc_info(int format, FILE *stream) {
    if (format != 0) {
        errno = EINVAL;
        return -1;
    }
    struct mallinfo2 now = mallinfo2();
    int written =
        fprintf(stream,
                "<malloc version=\"1\">\n<total type=\"rest\" count=\"0\" size=\"%zu\"/>\n"
                "<system type=\"current\" size=\"%zu\"/>\n</malloc>\n",
                now.fordblks, now.arena);
    return written < 0 ? -1 : 0;
}
