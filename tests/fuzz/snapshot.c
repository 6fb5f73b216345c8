/* A snapshot from a process with a corrupt heap is refused or shown. */
#include "fuzz/target.h"

#include <stdlib.h>

#include "cli/formats.h"
#include "cli/snapshot.h"

static void render(const char *data, size_t size) {
    struct snapshot snapshot;
    struct suppressions suppressions = {0};
    snapshot_parse(&snapshot, data, size);
    /* The input must not choose files to open. */
    for (size_t i = 0; i < snapshot.modules.count; i++)
        snapshot.modules.items[i].path = intern(*snapshot.modules.items[i].path ? "no/file" : "");
    if (snapshot.suppressions)
        suppressions_add_text(&suppressions, snapshot.suppressions, "input");
    struct report report = snapshot_to_report(&snapshot, &suppressions, true);
    free(write_every_format(&report));
    free(snapshot.modules.items);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    is_accepted(render, data, size);
    return 0;
}
