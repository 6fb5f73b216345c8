/* The marker goes depth first and remembers nothing, so paths need a search of their own. */
#include "leak/paths.h"

#include "leak/modules.h"
#include "os/meta.h"

/* A longer path, even with its runs folded, is cut in the middle. */
enum { MOST_STEPS = 64 };

struct found_block {
    uintptr_t start;
    found_id parent; /* 0 if a root points to it */
    uint32_t root;   /* the index of the root word that its path starts from */
};

static const struct found_block *found_block(const struct search *search, found_id id) {
    return (const struct found_block *)search->found.data + id - 1;
}

static const struct root_word *root_of(const struct search *search, found_id id) {
    return (const struct root_word *)search->roots.data + found_block(search, id)->root;
}

static size_t found_count(const struct search *search) {
    return BUFFER_COUNT(search->found, struct found_block);
}

static struct checked_block block_of(const struct search *search, found_id id) {
    struct checked_block block;
    checked_block_at(found_block(search, id)->start, &block);
    return block;
}

bool search_init(struct search *search) {
    *search = (struct search){0};
    return block_set_init(&search->seen);
}

void search_free(struct search *search) {
    buffer_free(&search->roots);
    buffer_free(&search->found);
    block_set_free(&search->seen);
}

static bool add_block(struct search *search, struct found_block found) {
    return found_count(search) < UINT32_MAX - 1 && block_set_add(&search->seen, found.start) &&
           buffer_append(&search->found, &found, sizeof found);
}

void search_add_root(struct search *search, const struct root_word *root) {
    struct checked_block block;
    if (checked_block_at(root->value, &block) &&
        add_block(search, (struct found_block){block.start, 0, BUFFER_COUNT(search->roots, *root)}))
        buffer_append(&search->roots, root, sizeof *root);
}

static void add_as_root(struct search *search, const struct checked_block *block) {
    search_add_root(search, &(struct root_word){.value = block->start, .kind = SNAPSHOT_ROOT_KEPT});
}

static void add_if_kept(void *search, const struct checked_block *block) {
    if (block->is_kept)
        add_as_root(search, block);
}

void search_add_kept_blocks(struct search *search) {
    checked_blocks_visit(add_if_kept, search);
}

static void add_if_malloc(void *search, const struct checked_block *block) {
    if (block->kind == KIND_MALLOC)
        add_as_root(search, block);
}

void search_add_malloc_blocks(struct search *search) {
    checked_blocks_visit(add_if_malloc, search);
}

static void add_child(void *context, const struct checked_block *child, size_t offset) {
    struct search *search = context;
    found_id parent = search->followed;
    (void)offset;
    add_block(search,
              (struct found_block){child->start, parent, found_block(search, parent)->root});
}

void search_follow(struct search *search) {
    while (search->followed < found_count(search)) {
        struct checked_block block = block_of(search, ++search->followed);
        checked_block_visit_pointers(&block, add_child, search);
    }
}

found_id search_find(const struct search *search, uintptr_t start) {
    for (found_id id = 1; id <= found_count(search); id++)
        if (found_block(search, id)->start == start)
            return id;
    return 0;
}

struct holder {
    uint64_t bytes;
    found_id nearest;
};

static found_id nearest_of_largest(const struct holder *holders) {
    const struct holder *largest = holders;
    for (int kind = 1; kind < SNAPSHOT_ROOTS; kind++)
        if (holders[kind].bytes > largest->bytes)
            largest = &holders[kind];
    return largest->nearest;
}

bool search_pick_examples(const struct search *search, const struct snapshot_group *groups,
                          size_t count, found_id *examples) {
    size_t holders_size = (count + 1) * SNAPSHOT_ROOTS * sizeof(struct holder);
    size_t size = holders_size + ((size_t)depot.last + 1) * sizeof(uint16_t);
    struct holder(*holders)[SNAPSHOT_ROOTS] = meta_alloc(size);
    if (!holders)
        return false;
    uint16_t *rank_of_stack = (uint16_t *)((char *)holders + holders_size); /* 0: not wanted */
    for (size_t i = 0; i < count; i++)
        rank_of_stack[groups[i].stack] = i + 1;
    for (found_id id = found_count(search); id > 0; id--) {
        struct checked_block block = block_of(search, id);
        struct holder *holder =
            &holders[block.is_tracked ? rank_of_stack[block.stack] : 0][root_of(search, id)->kind];
        *holder = (struct holder){holder->bytes + block.size + 1, id};
    }
    for (size_t i = 0; i < count; i++)
        examples[i] = nearest_of_largest(holders[i + 1]);
    meta_free(holders, size);
    return true;
}

struct link {
    uintptr_t child;
    size_t offset;
};

static void note_offset(void *context, const struct checked_block *target, size_t offset) {
    struct link *link = context;
    if (target->start == link->child)
        *link = (struct link){0, offset};
}

static uint64_t offset_of_pointer(const struct checked_block *block, uintptr_t child) {
    struct link link = {child, 0};
    checked_block_visit_pointers(block, note_offset, &link);
    return link.offset;
}

static bool continues_run(const struct snapshot_step *step, const struct checked_block *block) {
    return step->stack == block->stack && (block->stack || step->bytes == block->size);
}

/* Appends the steps from the block back to the root. */
static void collect_steps(const struct search *search, found_id id, struct buffer *steps) {
    struct snapshot_step *last = NULL;
    for (uintptr_t child = 0; id; id = found_block(search, id)->parent) {
        struct checked_block block = block_of(search, id);
        if (last && continues_run(last, &block))
            last->blocks++;
        else if ((last = buffer_extend(steps, sizeof *last)))
            *last = (struct snapshot_step){.bytes = block.size,
                                           .offset = child ? offset_of_pointer(&block, child) : 0,
                                           .blocks = 1,
                                           .stack = block.stack};
        child = block.start;
    }
}

/* Replaces the middle by one step that has no stack. */
static void shorten(struct buffer *buffer) {
    struct snapshot_step *steps = buffer->data;
    size_t count = BUFFER_COUNT(*buffer, *steps), half = MOST_STEPS / 2;
    if (count <= MOST_STEPS + 1)
        return;
    steps[half].stack = 0;
    for (size_t i = half + 1; i < count - half; i++)
        steps[half].blocks += steps[i].blocks;
    for (size_t i = 0; i < half; i++)
        steps[half + 1 + i] = steps[count - half + i];
    buffer->size = (MOST_STEPS + 1) * sizeof *steps;
}

static void reverse(struct buffer *buffer) {
    struct snapshot_step *steps = buffer->data;
    for (size_t low = 0, high = BUFFER_COUNT(*buffer, *steps); low + 1 < high; low++) {
        struct snapshot_step step = steps[--high];
        steps[high] = steps[low];
        steps[low] = step;
    }
}

struct snapshot_path search_path_to(const struct search *search, found_id id,
                                    struct buffer *steps) {
    collect_steps(search, id, steps);
    shorten(steps);
    reverse(steps);
    const struct root_word *root = root_of(search, id);
    struct snapshot_path path = {.root = root->kind, .thread = root->thread};
    if (root->kind == SNAPSHOT_ROOT_GLOBAL)
        path.place = modules_place_of(root->address);
    else if (root->kind == SNAPSHOT_ROOT_MAPPING)
        path.place = root->address;
    return path;
}
