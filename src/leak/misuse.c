/* A write after free shows as a changed checksum, at the next scan or report. The records are
   guarded by page_lock, which no thread holds while the world is stopped. */
#include "leak/misuse.h"

#include "collect/quarantine.h"
#include "heap/page_runs.h"
#include "leak/tracking.h"
#include "os/meta.h"
#include "os/pagemap.h"
#include "world/roots.h"

struct freed_block {
    uintptr_t start;
    uint64_t checksum;
    stack_id stack;
    bool was_written;
    bool has_outlived_scan;
};

static struct {
    struct meta_array freed; /* of struct freed_block, oldest first */
    struct tally faults;
} misuse;

static struct freed_block *freed_block(size_t index) {
    return (struct freed_block *)misuse.freed.items + index;
}

struct checksum {
    uintptr_t block;
    uint64_t sum;
};

/* A zero adds nothing, so pages that were never written need not be read. */
static void add_words(struct checksum *checksum, const any_word *words, size_t count,
                      size_t offset) {
    for (size_t i = 0; i < count; i++)
        checksum->sum += depot_hash_place(words[i]) * (2 * (offset + i) + 1);
}

static void add_range(void *context, uintptr_t start, uintptr_t end) {
    struct checksum *checksum = context;
    add_words(checksum, (const any_word *)start, (end - start) / sizeof(any_word),
              (page_reader_origin(start) - checksum->block) / sizeof(any_word));
}

static uint64_t checksum_of(const struct block *block, bool carefully) {
    struct checksum checksum = {block->start, 0};
    if (carefully)
        roots_read(block->start, block->start + block->size, add_range, &checksum);
    else
        add_words(&checksum, (const any_word *)block->start, block->size / sizeof(any_word), 0);
    return checksum.sum;
}

static uint64_t checksum_in_scan(const struct block *block) {
    return checksum_of(block, block->size >= DISCARDED_SIZE || block->span->guarded);
}

static struct snapshot_group group_of(enum snapshot_kind kind, const struct block *block,
                                      stack_id stack) {
    struct note note = block ? note_of(block) : (struct note){0};
    return (struct snapshot_group){.bytes = block ? block->size - note.slack : 0,
                                   .blocks = 1,
                                   .kind = kind,
                                   .stack = stack,
                                   .owner_stack = note.stack};
}

static void find_writes(void) {
    struct block block;
    for (size_t i = 0; i < misuse.freed.count; i++) {
        struct freed_block *record = freed_block(i);
        if (record->was_written || !heap_find_block(record->start, &block) ||
            checksum_in_scan(&block) == record->checksum)
            continue;
        record->was_written = true;
        struct snapshot_group fault = group_of(SNAPSHOT_WRITE_AFTER_FREE, &block, record->stack);
        tally_add_group(&misuse.faults, &fault);
    }
}

/* The scan may have zeroed the blocks that it kept. */
static void drop_released_blocks(void) {
    size_t kept = 0;
    struct block block;
    for (size_t i = 0; i < misuse.freed.count; i++) {
        struct freed_block *record = freed_block(i);
        if (!heap_find_block(record->start, &block))
            continue;
        record->checksum = checksum_in_scan(&block);
        record->has_outlived_scan = true;
        *freed_block(kept++) = *record;
    }
    misuse.freed.count = kept;
}

static void observe_scan(bool is_over) {
    if (is_over)
        drop_released_blocks();
    else
        find_writes();
}

void misuse_note_free(const struct block *block, stack_id stack) {
    lock_acquire(&page_lock);
    quarantine_observer = observe_scan;
    struct freed_block *record = meta_array_append(&misuse.freed, sizeof *record);
    if (record)
        *record = (struct freed_block){
            .start = block->start,
            .checksum = block->size >= DISCARDED_SIZE ? 0 : checksum_of(block, false),
            .stack = stack};
    lock_release(&page_lock);
}

static stack_id where_freed(const struct block *block) {
    for (size_t i = misuse.freed.count; i-- > 0;)
        if (freed_block(i)->start == block->start)
            return freed_block(i)->stack;
    return 0;
}

bool misuse_note_bad_free(enum snapshot_kind kind, const struct block *block, stack_id stack,
                          struct snapshot_group *fault) {
    lock_acquire(&page_lock);
    *fault = group_of(kind, block, stack);
    if (block && block_is_quarantined(block))
        fault->freed_stack = where_freed(block);
    size_t known = misuse.faults.count;
    tally_add_group(&misuse.faults, fault);
    bool is_new = misuse.faults.count > known;
    lock_release(&page_lock);
    return is_new;
}

bool misuse_was_seen(void) {
    return LOAD_RELAXED(misuse.faults.count) > 0;
}

void misuse_forget(void) {
    tally_free(&misuse.faults);
    misuse.faults = (struct tally){0};
}

static bool describe_dangling(const struct freed_block *record, const struct search *search,
                              struct snapshot_group *group) {
    struct block block;
    if (!record->has_outlived_scan || !block_set_has(&search->seen, record->start) ||
        !heap_find_block(record->start, &block))
        return false;
    *group = group_of(SNAPSHOT_DANGLING, &block, record->stack);
    return true;
}

void misuse_tally(struct tally *tally, const struct search *search) {
    struct snapshot_group group;
    find_writes();
    for (size_t i = 0; i < misuse.faults.capacity; i++)
        if (misuse.faults.groups[i].blocks)
            tally_add_group(tally, &misuse.faults.groups[i]);
    for (size_t i = 0; i < misuse.freed.count; i++) {
        struct freed_block *record = freed_block(i);
        if (describe_dangling(record, search, &group))
            tally_add_group(tally, &group);
    }
}

found_id misuse_example(const struct snapshot_group *group, const struct search *search) {
    struct snapshot_group other;
    for (size_t i = 0; i < misuse.freed.count; i++) {
        struct freed_block *record = freed_block(i);
        if (record->stack == group->stack && describe_dangling(record, search, &other) &&
            other.owner_stack == group->owner_stack)
            return search_find(search, record->start);
    }
    return 0;
}
