/* Any text in place of the maps file is refused, or gives one mapping for each line. */
#include "fuzz/target.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "os/emulator.h"
#include "os/maps.h"
#include "os/proc.h"

static char *input;

/* These stand in for the library's own: there is no system, and the sanitizer knows where blocks
   end. */

bool is_emulated(void) {
    return false;
}

bool emulator_shares_addresses(void) {
    return false;
}

int proc_open(const char *path) {
    (void)path;
    return -1;
}

void proc_close(int descriptor) {
    (void)descriptor;
}

bool proc_read(const char *path, struct meta_array *text) {
    (void)path;
    *text = (struct meta_array){input, strlen(input), strlen(input) + 1};
    return true;
}

void *meta_array_append(struct meta_array *array, size_t item_size) {
    array->items = realloc(array->items, ++array->count * item_size);
    return (char *)array->items + (array->count - 1) * item_size;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct maps maps = {0};
    size_t lines = 0;
    input = strndup((const char *)data, size);
    for (const char *at = input; *at; at++)
        lines += *at == '\n';
    if (maps_read(&maps)) {
        assert(maps.list.count == lines);
        FOR_EACH_MAPPING(mapping, &maps) {
            const struct mapping *found = maps_find(&maps, mapping->start);
            assert(!found || (found->start <= mapping->start && mapping->start < found->end));
            assert(!strchr(mapping->name, '\n') && (*mapping->name || !is_shared_memory(mapping)));
        }
    }
    free(maps.list.items);
    free(input);
    return 0;
}
