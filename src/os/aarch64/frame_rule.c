/* Takes frame rules from the unwind tables. They cannot be learned by experiment as on x86-64: an
   unwinder checks the signature of a made-up return address, and the processor may trap. */
#include "os/frame_rule.h"

#include <stdlib.h>

#include "os/instructions.h"
#include "os/unwind_table.h"

enum { WORD = sizeof(uintptr_t) };

static bool is_in_frame(struct unwind_row row, int32_t slot) {
    return slot < 0 && slot >= -row.offset;
}

static struct frame_rule rule_from_row(struct unwind_row row) {
    struct frame_rule rule = {.offset = row.offset, .kind = RULE_LAST};
    bool keeps_bp = row.fp_slot == SLOT_UNCHANGED;
    int32_t depth = -row.return_slot / WORD;
    int32_t gap = keeps_bp ? 0 : (row.return_slot - row.fp_slot) / WORD;
    if (row.return_slot == SLOT_UNCHANGED && keeps_bp && row.base == COLUMN_SP) {
        rule.kind = RULE_LINKED;
    } else if (is_in_frame(row, row.return_slot) && (keeps_bp || is_in_frame(row, row.fp_slot)) &&
               depth < 1 << IP_DEPTH_BITS && abs(gap) < 1 << (BP_GAP_BITS - 1)) {
        rule.kind = row.base == COLUMN_SP ? RULE_FROM_SP : RULE_FROM_BP;
        rule.ip_depth = depth;
        rule.bp_gap = gap;
    }
    return rule;
}

/* A frame whose size depends on the length of SVE vectors has no row, but has a frame pointer. */
struct frame_rule frame_rule_learn(uintptr_t ip) {
    if (returns_from_signal(ip))
        return (struct frame_rule){.kind = RULE_SIGNAL};
    struct unwind_entry entry = unwind_entry_find(NULL, ip - 1);
    if (entry.record) {
        struct unwind_row row = unwind_row_at(&entry, ip - 1);
        if (row.base == COLUMN_SP || row.base == COLUMN_FP)
            return rule_from_row(row);
    }
    return (struct frame_rule){.kind = RULE_GUESSED};
}

void frame_rules_prefer_libunwind(void) {}
