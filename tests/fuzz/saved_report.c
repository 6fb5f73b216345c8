/* A saved report is refused or shown. Saved again it reads back, and nothing in it has grown. */
#include "fuzz/target.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "cli/compare.h"
#include "cli/formats.h"

static struct report report;
static char *json;

static void show(const char *data, size_t size) {
    report = read_saved_report(file_holding(data, size));
    json = write_every_format(&report);
}

static void compare(const char *data, size_t size) {
    (void)data, (void)size;
    struct report empty = {.program = ""};
    struct report growth = compare_reports(&empty, &report);
    free(write_every_format(&growth));
    growth = compare_reports(&report, &empty);
    assert(growth.sites.count == 0);
    growth = compare_reports(&report, &report);
    assert(growth.sites.count == 0 && growth.shrunk_bytes == 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (!is_accepted(show, data, size))
        return 0;
    struct amount lost = report_total(&report, SNAPSHOT_DIRECT);
    is_accepted(compare, NULL, 0);
    char *saved = json;
    bool reads_back = is_accepted(show, saved, strlen(saved));
    assert(reads_back && report_total(&report, SNAPSHOT_DIRECT).bytes == lost.bytes);
    free(saved);
    free(json);
    return 0;
}
