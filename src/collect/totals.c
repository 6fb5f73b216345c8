/* Adds up and prints the statistics. */
#include "collect/totals.h"

#include "base/log.h"
#include "base/options.h"
#include "heap/arena.h"
#include "heap/page_runs.h"
#include "os/meta.h"

struct totals totals;

/* Pauses are counted by length, in 16 steps to each doubling of microseconds. */
enum { STEP_BITS = 4, STEPS = 1 << STEP_BITS, UNIT_BITS = 10, PAUSE_BUCKETS = 26 * STEPS };
static uint32_t pause_counts[PAUSE_BUCKETS];

static size_t bucket_end_ns(size_t bucket) {
    return (STEPS + bucket % STEPS + 1) << (bucket / STEPS + UNIT_BITS - STEP_BITS);
}

size_t totals_pause_ns(size_t thousandths) {
    size_t wanted = (LOAD_RELAXED(totals.pauses) * thousandths + 999) / 1000, bucket = 0;
    for (size_t seen = 0; bucket < PAUSE_BUCKETS - 1; bucket++)
        if ((seen += LOAD_RELAXED(pause_counts[bucket])) >= wanted)
            break;
    return min_size(bucket_end_ns(bucket), LOAD_RELAXED(totals.pause_longest_ns));
}

void totals_add_pause(size_t ns) {
    size_t doubling = highest_bit(ns | (size_t)1 << UNIT_BITS);
    size_t bucket = (doubling - UNIT_BITS) * STEPS + (ns >> (doubling - STEP_BITS)) % STEPS;
    ADD_RELAXED(pause_counts[min_size(bucket, PAUSE_BUCKETS - 1)], 1);
    STORE_RELAXED(totals.pauses, totals.pauses + 1);
    STORE_RELAXED(totals.pause_total_ns, totals.pause_total_ns + ns);
    STORE_RELAXED(totals.pause_longest_ns, max_size(totals.pause_longest_ns, ns));
}

void totals_note_skipped(const char *reason) {
    totals.skipped_cycles++;
    totals.why_skipped = reason;
}

size_t totals_allocated(enum pool pool) {
    return pool_bytes(pool) + LOAD_RELAXED(totals.freed[pool]) +
           LOAD_RELAXED(totals.reclaimed[pool]);
}

static void print_ms(const char *which, size_t ns) {
    log_print("%s pause ms: %zu.%03zu\n", which, ns / 1000000, ns / 1000 % 1000);
}

void totals_print(void) {
    size_t allocated = 0, freed = 0, reclaimed = 0;
    for (enum pool pool = 0; pool < POOL_COUNT; pool++) {
        allocated += totals_allocated(pool);
        freed += totals.freed[pool];
        reclaimed += totals.reclaimed[pool];
    }
    log_print("bytes allocated: %zu\nbytes freed: %zu\nbytes reclaimed: %zu\nheap bytes: %zu\n"
              "collections: %zu\npauses: %zu\n",
              allocated, freed, reclaimed, page_runs_held_bytes(), totals.collections,
              totals.pauses);
    print_ms("total", totals.pause_total_ns);
    print_ms("median", totals_pause_ns(500));
    print_ms("p90", totals_pause_ns(900));
    print_ms("p99", totals_pause_ns(990));
    print_ms("longest", totals.pause_longest_ns);
    if (totals.minor_collections)
        log_print("minor cycles: %zu\n", totals.minor_collections);
    if (totals.moved_bytes)
        log_print("bytes moved: %zu\n", totals.moved_bytes);
    if (options.mode == MODE_PROTECT)
        log_print("bytes held by dangling pointers: %zu\n", totals.held_in_quarantine);
    if (totals.skipped_cycles)
        log_print("skipped cycles: %zu (%s)\n", totals.skipped_cycles, totals.why_skipped);
    if (totals.why_not_reclaiming)
        log_print("not reclaiming: %s\n", totals.why_not_reclaiming);
    if (options.audit)
        log_print("wrong verdicts: %zu\nwrong reclaims: %zu\n", totals.wrong_verdicts,
                  totals.wrong_reclaims);
}

struct row {
    size_t spans, blocks, bytes, capacity;
};

void totals_print_heap(void) {
    size_t size = sizeof(struct row[KIND_LIMIT][CLASS_COUNT]);
    struct row(*rows)[CLASS_COUNT] = meta_alloc(size);
    if (!rows)
        return;
    heap_lock_all();
    FOR_EACH_SPAN(span) {
        struct row *row = &rows[span->kind][span->size_class];
        row->spans++;
        row->blocks += span->slots - span->free_slots;
        row->bytes += (span->slots - span->free_slots) * span->slot_size;
        row->capacity += span->pages * HEAP_PAGE_SIZE;
    }
    heap_unlock_all();
    log_print("%-22s %6s %9s %12s %14s %5s\n", "kind", "size", "spans", "blocks", "bytes", "full");
    for (size_t kind = 0; kind < KIND_LIMIT; kind++) {
        for (size_t i = 1; i <= CLASS_COUNT; i++) {
            const struct row *row = &rows[kind][i % CLASS_COUNT];
            if (row->spans)
                log_print("%-22s %s%*.0u %9zu %12zu %14zu %4zu%%\n", kinds[kind].name,
                          i == CLASS_COUNT ? " large" : "", i == CLASS_COUNT ? 0 : 6,
                          size_classes.of[i % CLASS_COUNT].size, row->spans, row->blocks,
                          row->bytes, row->bytes * 100 / row->capacity);
        }
    }
    log_print("heap: %zu bytes held, %zu in spans, after %zu collections\n", page_runs_held_bytes(),
              page_runs_used_bytes(), totals.collections);
    meta_free(rows, size);
}
