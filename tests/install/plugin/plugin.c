/* A plugin that uses the collector. */
#include "plugin.h"

#include <cgc.h>
#include <stdlib.h>
#include <string.h>

static const char text[] = "made by the plugin";

static void *make(void) {
    return memcpy(GC_malloc(sizeof text), text, sizeof text);
}

/* Were the block reclaimed, the twins would overwrite it. */
static bool survives(void *(*find)(void)) {
    unsigned long cycles = GC_get_gc_no();
    for (int i = 0; i < 1000000; i++)
        memset(GC_malloc(sizeof text), 0xff, sizeof text);
    GC_gcollect();
    return GC_get_gc_no() > cycles && GC_get_heap_size() - GC_get_free_bytes() < 4000000 &&
           GC_base(find()) && strcmp(find(), text) == 0;
}

static void *exchange(void *block) {
    free(realloc(block, 5000));
    return calloc(1, 100);
}

const struct plugin plugin = {make, survives, exchange};
