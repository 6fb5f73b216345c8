/* Chooses which stacks become shortcuts. */
#include "leak/shortcuts.h"

#include <string.h>

/* Frequent stacks soon get their turn, and a program whose stacks never repeat pays little. The
   number is prime so as not to fall in step with a loop. */
enum { OFFERS_PER_SHORTCUT = 17 };

void shortcuts_offer(struct shortcuts *shortcuts, const struct frame *frame, uintptr_t bp_mask,
                     const struct witness *witnesses, size_t count, stack_id stack) {
    if (count > SHORTCUT_WORDS || ++shortcuts->offers % OFFERS_PER_SHORTCUT)
        return;
    struct shortcut shortcut = {
        .bp = frame->bp, .bp_mask = bp_mask, .stack = stack, .count = count};
    for (size_t i = 0; i < count; i++) {
        const struct witness *witness = &witnesses[count - 1 - i];
        uintptr_t distance = (uintptr_t)witness->address - frame->sp;
        if (distance % sizeof(uintptr_t) || distance / sizeof(uintptr_t) > UINT16_MAX)
            return;
        shortcut.offsets[i] = distance / sizeof(uintptr_t);
        shortcut.values[i] = witness->value;
    }
    uint64_t key = shortcut_key(*frame);
    size_t set = shortcut_set(key), way = shortcuts->offers % SHORTCUT_WAYS;
    shortcuts->keys[set][way] = key;
    shortcuts->entries[set][way] = shortcut;
}

void shortcuts_clear(struct shortcuts *shortcuts) {
    memset(shortcuts->keys, 0, sizeof shortcuts->keys);
}
