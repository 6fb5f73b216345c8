/* Turns places in modules into names. Say what is wanted, resolve it all at once, then ask: each
   distinct place is looked up once, and each module takes one run of addr2line. */
#ifndef CGC_CLI_SYMBOLIZER_H
#define CGC_CLI_SYMBOLIZER_H

#include "cli/report.h"

struct resolved_place {
    snapshot_place place;
    bool is_code;
    const char *symbol; /* the function or variable that holds it; may be empty */
    uint64_t symbol_offset;
    frame_list frames; /* for code: any inlined frames, then the real one */
};

struct symbolizer {
    const struct module *modules; /* by id; the path is empty for those that are not known */
    struct table places;
    VECTOR(struct resolved_place) resolved; /* by number in `places` */
};

/* A place is either a return address or a word of data. */
void symbolizer_want(struct symbolizer *symbolizer, snapshot_place place, bool is_code);
void symbolizer_resolve(struct symbolizer *symbolizer);
const struct resolved_place *symbolizer_get(const struct symbolizer *symbolizer,
                                            snapshot_place place);

#endif
