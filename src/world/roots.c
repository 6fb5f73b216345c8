/* Sorts the mappings into stacks, data and the rest, and works out which stack frames are dead. */
#include "world/roots.h"

#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "heap/span.h"
#include "os/zone.h"
#include "world/added_roots.h"
#include "world/changes.h"
#include "world/own_frames.h"
#include "world/world.h"

#define SMALLEST_STACK KILOBYTES(16)

/* What a mapping is to the threads. */
struct stack_use {
    pid_t thread;
    struct range dead;
    uintptr_t live_end; /* from dead.end to here is in use, so it is certainly mapped in */
};

static struct {
    struct maps maps;
    struct meta_array uses; /* one for each mapping */
    struct page_reader reader;
    uint32_t key_rights;
    bool complete, has_guarded_spans;
} roots;

static struct stack_use *use_of(const struct mapping *mapping) {
    return (struct stack_use *)roots.uses.items + (mapping - maps_first(&roots.maps));
}

/* A stack is cut at the stack pointer only when the thread is on its own frames. A signal stack or
   a coroutine's may be a local array, with live frames below it. */
static void note_thread(void *unused, const struct thread_state *thread) {
    (void)unused;
    const struct mapping *home = maps_find(&roots.maps, thread->descriptor);
    const struct mapping *current = maps_find(&roots.maps, thread->live_from);
    struct range stack = {0, 0};
    if (home) {
        use_of(home)->thread = thread->id;
        stack = thread_stack(thread->descriptor, home);
    }
    if (!current)
        return;
    use_of(current)->thread = thread->id;
    if (!stack.start && thread->id == getpid() && is_main_stack(current))
        stack = (struct range){current->start, current->end};
    if (thread->live_from >= stack.start && thread->live_from < stack.end &&
        stack.end <= current->end && !thread->on_signal_stack &&
        !holds_inner_stack_base(thread, stack.end) &&
        is_on_own_frames(thread, (struct range){max_size(stack.start, current->start), stack.end}))
        *use_of(current) = (struct stack_use){
            thread->id, {max_size(stack.start, current->start), thread->live_from}, stack.end};
}

/* glibc keeps finished threads' stacks. Only the descriptor on top still owns anything. */
static void note_finished_stack(const struct mapping *mapping) {
    const struct mapping *guard = mapping - 1;
    if (mapping == maps_first(&roots.maps) || use_of(mapping)->thread || !mapping->writable ||
        mapping->has_file || mapping->shared || guard->readable || guard->end != mapping->start ||
        mapping->end - mapping->start < SMALLEST_STACK)
        return;
    uintptr_t descriptor = stack_descriptor(guard, mapping);
    if (descriptor)
        *use_of(mapping) = (struct stack_use){0, {mapping->start, descriptor}, mapping->end};
}

static void set_guarded(struct span *span, bool guarded) {
    if (span->pages && span->guarded != guarded) {
        span->guarded = guarded;
        span_describe(span, 0);
    }
}

/* Programs protect parts of their blocks, as guards for coroutine stacks, or map files over
   them. */
static void flag_guarded_spans(void) {
    if (roots.has_guarded_spans)
        FOR_EACH_SPAN(span) set_guarded(span, false);
    roots.has_guarded_spans = false;
    FOR_EACH_MAPPING(mapping, &roots.maps) {
        if (!heap_contains(mapping->start) || (mapping->readable && !mapping->has_file))
            continue;
        roots.has_guarded_spans = true;
        for (uintptr_t at = mapping->start; at < mapping->end && heap_contains(at);
             at = align_down(at, HEAP_PAGE_SIZE) + HEAP_PAGE_SIZE)
            set_guarded(span_at(at), true);
    }
}

const char *roots_open(void) {
    roots.reader = PAGE_READER_CLOSED;
    roots.key_rights = protection_keys_exchange(0);
    roots.complete =
        maps_refresh(&roots.maps) &&
        meta_array_reserve(&roots.uses, sizeof(struct stack_use), roots.maps.list.count);
    if (!roots.complete)
        return "the mappings could not be read";
    memset(roots.uses.items, 0, roots.maps.list.count * sizeof(struct stack_use));
    own_frames_begin(&roots.maps);
    world_visit_threads(note_thread, NULL);
    FOR_EACH_MAPPING(mapping, &roots.maps) note_finished_stack(mapping);
    flag_guarded_spans();
    return NULL;
}

void roots_close(void) {
    page_reader_close(&roots.reader);
    protection_keys_exchange(roots.key_rights);
}

void roots_note_missing(void) {
    roots.complete = false;
}

bool roots_complete(void) {
    return roots.complete;
}

const struct maps *roots_maps(void) {
    return &roots.maps;
}

struct page_reader *roots_reader(void) {
    return &roots.reader;
}

bool roots_is_guarded(uintptr_t start, uintptr_t end) {
    for (start = align_down(start, HEAP_PAGE_SIZE); roots.has_guarded_spans && start < end;
         start += HEAP_PAGE_SIZE)
        if (span_at(start)->guarded)
            return true;
    return false;
}

struct reading {
    const struct mapping *mapping;
    range_visitor *visit;
    void *context;
};

static void read_pages(void *context, uintptr_t start, uintptr_t end) {
    const struct reading *call = context;
    if (!page_reader_visit(&roots.reader, call->mapping, start, end, call->visit, call->context))
        roots.complete = false;
}

static void read_mapping(const struct mapping *mapping, uintptr_t start, uintptr_t end,
                         range_visitor *visit, void *context) {
    struct reading call = {mapping, visit, context};
    if (start < end && zone_contains(start))
        read_pages(&call, start, end);
    else if (start < end)
        changes_visit(mapping, start, end,
                      &(struct change_visitor){read_pages, NULL, &call, false});
}

void roots_read(uintptr_t start, uintptr_t end, range_visitor *visit, void *context) {
    const struct mapping *mapping = maps_find(&roots.maps, start);
    const struct mapping *last = maps_first(&roots.maps) + roots.maps.list.count;
    for (mapping = mapping ? mapping : maps_first(&roots.maps);
         mapping < last && mapping->start < end; mapping++)
        read_mapping(mapping, max_size(start, mapping->start), min_size(end, mapping->end), visit,
                     context);
}

/* A segment's zero-filled end is an unnamed mapping straight after the file's. */
static bool is_data_segment(const struct mapping *mapping) {
    return mapping->has_file ||
           (mapping > maps_first(&roots.maps) && mapping[-1].end == mapping->start &&
            mapping[-1].has_file && mapping[-1].writable && strcmp(mapping->name, "[heap]") != 0);
}

/* Shared memory that is a device's, or that the process can only read, holds none of its pointers
   unless it could once write there. */
static bool may_hold_unusual_roots(const struct mapping *mapping) {
    const char *name = mapping->name;
    if (name[0] == '[')
        return starts_with(name, "[anon") || strcmp(name, "[heap]") == 0;
    if (!mapping->shared)
        return !(mapping->has_file && (mapping->executable || !mapping->readable));
    return is_shared_memory(mapping) ||
           (mapping->writable && name[0] == '/' && !starts_with(name, "/dev/") &&
            !starts_with(name, "/sys/"));
}

static void visit_mapping(unsigned scope, const struct mapping *mapping, range_visitor *visit,
                          struct root *root) {
    const struct stack_use *use = use_of(mapping);
    bool is_stack = use->thread || is_main_stack(mapping);
    root->type = is_stack ? ROOT_STACK : is_data_segment(mapping) ? ROOT_DATA : ROOT_MAPPING;
    root->thread = use->thread;
    if (!mapping->readable || !mapping->writable || mapping->shared) {
        bool is_modest = mapping->readable &&
                         (!mapping->shared || mapping->end - mapping->start <= MODEST_SHARED_SIZE);
        if ((scope & (ROOTS_UNUSUAL | (is_modest ? ROOTS_MODEST_UNUSUAL : 0))) &&
            may_hold_unusual_roots(mapping))
            read_mapping(mapping, mapping->start, mapping->end, visit, root);
        return;
    }
    /* A finished thread's descriptor holds its result. */
    if (!is_stack && !use->live_end && !(scope & ROOTS_ORDINARY))
        return;
    if (!use->live_end || (scope & ROOTS_UNUSUAL)) {
        read_mapping(mapping, mapping->start, mapping->end, visit, root);
        return;
    }
    read_mapping(mapping, mapping->start, use->dead.start, visit, root);
    visit(root, use->dead.end, use->live_end);
    read_mapping(mapping, use->live_end, mapping->end, visit, root);
}

struct thread_visit {
    range_visitor *visit;
    struct root *root;
};

static void visit_thread(void *context, const struct thread_state *thread) {
    const struct thread_visit *call = context;
    *call->root = (struct root){ROOT_REGISTERS, thread->id, call->root->context};
    for (size_t i = 0; i < LENGTH_OF(thread->registers); i++)
        call->visit(call->root, thread->registers[i].start, thread->registers[i].end);
    /* A stack in the heap is live whatever kind of block it is. */
    struct block block;
    if (heap_find_block(thread->live_from, &block)) {
        call->root->type = ROOT_STACK;
        roots_read(thread->live_from, block.start + block.size, call->visit, call->root);
    }
}

struct unbiasing {
    struct root root;
    range_visitor *visit;
};

static bool starts_block(uintptr_t address) {
    struct block block;
    return heap_find_block(address, &block) && block.start == address;
}

/* Also visits the address of each block that a thread's word falls just short of. */
static void visit_unbiased(void *context, uintptr_t start, uintptr_t end) {
    struct unbiasing *call = context;
    call->visit(&call->root, start, end);
    if (!root_is_threads(&call->root))
        return;
    for (uintptr_t at = align_up(start, sizeof at); at + sizeof at <= end; at += sizeof at) {
        uintptr_t word = *(const any_word *)at, limit = word + COMPILER_BIAS;
        if (!heap_contains(limit) || starts_block(word))
            continue;
        for (uintptr_t next = align_up(word + 1, GRANULE); next <= limit; next += GRANULE)
            if (starts_block(next))
                call->visit(&call->root, (uintptr_t)&next, (uintptr_t)(&next + 1));
    }
}

static void visit_all(unsigned scope, range_visitor *visit, struct root *root) {
    world_visit_threads(visit_thread, &(struct thread_visit){visit, root});
    FOR_EACH_MAPPING(mapping, &roots.maps) {
        if (!zone_contains(mapping->start))
            visit_mapping(scope, mapping, visit, root);
    }
    const struct range *added = added_roots.items;
    *root = (struct root){ROOT_ADDED, 0, root->context};
    for (size_t i = 0; i < added_roots.count; i++)
        roots_read(added[i].start, added[i].end, visit, root);
}

void roots_visit(unsigned scope, range_visitor *visit, void *context) {
    struct unbiasing call = {{.context = context}, visit};
    bool unbiases = COMPILER_BIAS > 0 && !(scope & ROOTS_EXACT);
    visit_all(scope, unbiases ? visit_unbiased : visit, &call.root);
}
