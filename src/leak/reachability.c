/* Takes the root finder's ranges, trims what is known to be stale, and names the rest. */
#include "leak/reachability.h"

#include <dlfcn.h>
#include <unistd.h>

#include "collect/finalizers.h"
#include "leak/tracking.h"
#include "os/kernel_data.h"
#include "os/live_frames.h"
#include "os/pagemap.h"
#include "os/proc.h"
#include "os/thread_descriptor.h"
#include "world/roots.h"
#include "world/world.h"

struct trimmer {
    range_visitor *visit;
    void *context;
    pid_t thread; /* the one whose stack `range` is */
    struct range range;
};

static void trim_stack(void *context, const struct thread_state *thread) {
    struct trimmer *trimmer = context;
    if (thread->id == trimmer->thread && thread->live_from == trimmer->range.start)
        trimmer->range.start = without_leftovers(thread).live_from;
}

static void visit_trimmed(void *context, uintptr_t start, uintptr_t end) {
    struct root root = *(const struct root *)context;
    struct trimmer trimmer = *(const struct trimmer *)root.context;
    trimmer.thread = root.thread;
    trimmer.range = (struct range){start, end};
    if (root.type == ROOT_REGISTERS)
        return;
    if (root.type == ROOT_MAPPING)
        trimmer.range = owned_words(start, end);
    else if (root.type == ROOT_STACK && root.thread)
        world_visit_threads(trim_stack, &trimmer);
    /* The main thread has ended. In the child of a fork it may instead have vanished mid-call. */
    else if (root.type == ROOT_STACK && !proc_thread_runs_program(getpid()))
        trimmer.range.start = max_size(start, (uintptr_t)start_of_arguments);
    root.context = trimmer.context;
    if (trimmer.range.start < trimmer.range.end)
        trimmer.visit(&root, trimmer.range.start, trimmer.range.end);
}

static void visit_registers(void *context, const struct thread_state *thread) {
    const struct trimmer *trimmer = context;
    struct thread_state state = without_leftovers(thread);
    struct root root = {.type = ROOT_REGISTERS, .thread = state.id, .context = trimmer->context};
    for (size_t i = 0; i < LENGTH_OF(state.registers); i++)
        trimmer->visit(&root, state.registers[i].start, state.registers[i].end);
}

/* As roots_visit. */
static void visit_strict_roots(range_visitor *visit, void *context) {
    struct trimmer trimmer = {.visit = visit, .context = context};
    world_visit_threads(visit_registers, &trimmer);
    roots_visit(ROOTS_ORDINARY | ROOTS_MODEST_UNUSUAL | ROOTS_EXACT, visit_trimmed, &trimmer);
}

/* The marker alone would accept any address in a slot. One in the unused end of a slot is chance,
   or is meant for the next block, and what it hid would depend on where blocks lie. */
static void mark_strictly(struct marker *marker, uintptr_t word) {
    struct block block;
    if (heap_find_block(word, &block) && block_is_unreached(&block) &&
        word - block.start <= block.size - note_of(&block).slack)
        mark_block(marker, &block);
}

static void mark_words(void *marker, uintptr_t start, uintptr_t end) {
    for (uintptr_t at = align_up(start, sizeof at); at + sizeof at <= end; at += sizeof at)
        mark_strictly(marker, *(const any_word *)at);
}

static void mark_kernel_data(void *marker, uintptr_t start, uintptr_t end) {
    for (; start + sizeof(uintptr_t) <= end; start++)
        mark_strictly(marker, unaligned_word_at(start));
}

static void mark_root(void *context, uintptr_t start, uintptr_t end) {
    const struct root *root = context;
    mark_words(root->context, start, end);
}

static void mark_if_root(void *marker, const struct checked_block *checked) {
    struct block block;
    bool is_root = checked->is_kept || checked->kind != KIND_MALLOC;
    if (!is_root || !heap_find_block(checked->start, &block))
        return;
    mark_block(marker, &block);
    if (!kinds[checked->kind].has_pointers)
        mark_range(marker, block.start, block.start + block.size);
}

bool mark_live_blocks(struct marker *marker) {
    marker_divert(marker, mark_words);
    checked_blocks_visit(mark_if_root, marker);
    finalizers_mark_roots(marker);
    bool complete = kernel_data_visit(mark_kernel_data, marker) != KERNEL_DATA_FAILED;
    visit_strict_roots(mark_root, marker);
    marker_drain(marker);
    return complete;
}

/* The mapping that has a thread's variables, or its coroutine's stack, may have much else. */
static void name_if_threads(void *context, const struct thread_state *thread) {
    struct root_word *word = context;
    if (thread->id != (pid_t)word->thread)
        return;
    const struct mapping *mapping = maps_find(roots_maps(), word->address);
    if (is_thread_local(thread->descriptor, word->address))
        word->kind = SNAPSHOT_ROOT_THREAD_LOCAL;
    else if (mapping == maps_find(roots_maps(), thread->live_from) ||
             (mapping && is_main_stack(mapping)))
        word->kind = SNAPSHOT_ROOT_STACK;
}

static void name_word(struct root_word *word, const struct root *root) {
    struct dl_find_object object;
    word->thread = root->thread;
    if (root->type == ROOT_REGISTERS)
        word->kind = SNAPSHOT_ROOT_REGISTER;
    else if (_dl_find_object((void *)word->address, &object) == 0)
        word->kind = SNAPSHOT_ROOT_GLOBAL;
    else if (root->thread)
        world_visit_threads(name_if_threads, word);
    if (word->kind == SNAPSHOT_ROOT_GLOBAL || word->kind == SNAPSHOT_ROOT_MAPPING)
        word->thread = 0;
}

static void list_words(void *context, uintptr_t start, uintptr_t end) {
    const struct root *root = context;
    for (uintptr_t at = align_up(start, sizeof at); at + sizeof at <= end; at += sizeof at) {
        if (!heap_contains(*(const any_word *)at))
            continue;
        struct root_word word = {.address = page_reader_origin(at),
                                 .value = *(const any_word *)at,
                                 .kind = SNAPSHOT_ROOT_MAPPING};
        name_word(&word, root);
        buffer_append(root->context, &word, sizeof word);
    }
}

void list_root_words(struct buffer *words) {
    visit_strict_roots(list_words, words);
}
