/* The GC_debug_* allocator: blocks with their allocation site in front and guards at both ends. */
#include "api/boehm/debug_blocks.h"

#include <string.h>

#include "api/boehm/heap_walk.h"
#include "api/boehm/kinds.h"

struct debug_header {
    uintptr_t tag; /* tells a debugging block from a plain one */
    const char *file;
    size_t size : 63, reported : 1;
    int line;
    uint32_t guard;
};

static const uint32_t front_guard = 0xfeedc6c1;
static const char rear_guard[8] = "\xc6\xfe\xed\xc6\xfe\xed\xc6\xfe";
static const char unknown_file[] = "unknown";
static bool any_allocated, any_reported;

EXPORT size_t GC_debug_header_size = sizeof(struct debug_header);

EXPORT size_t GC_get_debug_header_size(void) {
    return sizeof(struct debug_header);
}

static uintptr_t tag_for(const struct debug_header *header) {
    return (uintptr_t)header ^ 0xdeb6b10cdeb6b10c;
}

static size_t largest_contents(const struct debug_header *header) {
    return GC_size(header) - sizeof *header - sizeof rear_guard;
}

static struct debug_header *header_of(const void *address) {
    struct debug_header *header = GC_base((void *)address);
    bool tagged = header && GC_size(header) >= sizeof *header + sizeof rear_guard &&
                  header->tag == tag_for(header);
    return tagged ? header : NULL;
}

static bool is_intact(const struct debug_header *header) {
    return header->guard == front_guard && header->size <= largest_contents(header) &&
           !memcmp((const char *)(header + 1) + header->size, rear_guard, sizeof rear_guard);
}

static void report(void *block, const char *complaint) {
    any_reported = true;
    struct debug_header *header = header_of(block);
    char type[GC_TYPE_DESCR_LEN + 1] = "";
    describe_type(block, type);
    if (header)
        log_message("%s: %p (%s:%d, %zu bytes, %s)", complaint, (void *)(header + 1), header->file,
                    header->line, (size_t)header->size, type);
    else
        log_message("%s: %p (at most %zu bytes, %s)", complaint, block, GC_size(block), type);
}

static void report_damage(void *block, void *unused) {
    (void)unused;
    report(block, "a write went outside a block");
}

static void report_leak(void *block, void *unused) {
    (void)unused;
    report(block, "leaked block");
    struct debug_header *header = header_of(block);
    if (header)
        header->tag = 0;
    GC_free(block);
}

/* A block loses its tag when it dies, since a pointer-free slot is handed out again as it is. */
static void inspect(const struct block *block, void *deferred) {
    void *start = (void *)block->start;
    struct debug_header *header = header_of(start);
    if (header && !header->reported && !is_intact(header))
        header->reported =
            block_queue_add(deferred, (struct block_call){report_damage, start, NULL});
    else if (header && block_is_unreached(block) && !GC_find_leak)
        header->tag = 0;
    if (GC_find_leak && block_is_unreached(block))
        block_queue_add(deferred, (struct block_call){report_leak, start, NULL});
}

void debug_blocks_inspect(struct marker *marker, struct block_queue *deferred) {
    if (!any_allocated && !GC_find_leak)
        return;
    size_t waiting = block_queue_length(deferred);
    visit_blocks(EVERY_GC_KIND, inspect, deferred);
    block_queue_mark(deferred, marker, waiting);
    marker_drain(marker);
}

bool debug_blocks_reported(void) {
    return any_reported;
}

EXPORT void *GC_debug_generic_or_special_malloc(size_t size, int kind, GC_EXTRA_PARAMS) {
    if (!any_allocated) {
        GC_debug_register_displacement(0);
        any_allocated = true;
    }
    size_t total = saturating_add(size, sizeof(struct debug_header) + sizeof rear_guard);
    struct debug_header *header = GC_generic_or_special_malloc(total, kind);
    if (!header)
        return NULL;
    *header = (struct debug_header){0, file ? file : unknown_file, size, false, line, front_guard};
    memcpy((char *)(header + 1) + size, rear_guard, sizeof rear_guard);
    /* Last, since a cycle may check the block at any moment. */
    __atomic_store_n(&header->tag, tag_for(header), __ATOMIC_RELEASE);
    return header + 1;
}

EXPORT void *GC_debug_malloc(size_t size, GC_EXTRA_PARAMS) {
    return GC_debug_generic_or_special_malloc(size, KIND_NORMAL, file, line);
}

EXPORT void *GC_debug_malloc_atomic(size_t size, GC_EXTRA_PARAMS) {
    return GC_debug_generic_or_special_malloc(size, KIND_ATOMIC, file, line);
}

EXPORT void *GC_debug_malloc_uncollectable(size_t size, GC_EXTRA_PARAMS) {
    return GC_debug_generic_or_special_malloc(size, KIND_UNCOLLECTABLE, file, line);
}

EXPORT void *GC_debug_malloc_atomic_uncollectable(size_t size, GC_EXTRA_PARAMS) {
    return GC_debug_generic_or_special_malloc(size, KIND_ATOMIC_UNCOLLECTABLE, file, line);
}

SYNONYM(GC_debug_malloc_stubborn, GC_debug_malloc);
SYNONYM(GC_debug_malloc_ignore_off_page, GC_debug_malloc);
SYNONYM(GC_debug_malloc_atomic_ignore_off_page, GC_debug_malloc_atomic);

EXPORT void *GC_debug_malloc_replacement(size_t size) {
    return GC_debug_malloc(size, unknown_file, 0);
}

EXPORT void *GC_debug_realloc_replacement(void *block, size_t size) {
    return GC_debug_realloc(block, size, unknown_file, 0);
}

EXPORT char *GC_debug_strndup(const char *text, size_t limit, GC_EXTRA_PARAMS) {
    size_t length = strnlen(text, limit);
    char *copy = GC_debug_malloc_atomic(length + 1, file, line);
    if (copy)
        *(char *)mempcpy(copy, text, length) = '\0';
    return copy;
}

EXPORT char *GC_debug_strdup(const char *text, GC_EXTRA_PARAMS) {
    return text ? GC_debug_strndup(text, strlen(text), file, line) : NULL;
}

/* The header of the block that the program knows as `block`; NULL if that is a plain one. */
static struct debug_header *owned_header(void *block) {
    struct debug_header *header = header_of(block);
    if (header ? block != header + 1 : block != GC_base(block))
        boehm_abort("a debugging call was given a block that is freed, or was never allocated");
    return header;
}

EXPORT void GC_debug_free(void *block) {
    struct debug_header *header = block ? owned_header(block) : NULL;
    if (header) {
        if (!header->reported && !is_intact(header))
            report_damage(header, NULL);
        header->tag = 0;
    }
    GC_free(header ? header : block);
}

EXPORT void *GC_debug_realloc(void *block, size_t size, GC_EXTRA_PARAMS) {
    if (!block)
        return GC_debug_malloc(size, file, line);
    struct debug_header *header = owned_header(block);
    if (!header)
        return GC_realloc(block, size);
    void *moved = NULL;
    if (size) {
        moved = GC_debug_generic_or_special_malloc(size, GC_get_kind_and_size(header, NULL), file,
                                                   line);
        if (!moved)
            return NULL;
        memcpy(moved, block, min_size(size, min_size(header->size, largest_contents(header))));
    }
    GC_debug_free(block);
    return moved;
}

EXPORT void GC_debug_register_displacement(size_t offset) {
    GC_register_displacement(offset);
    GC_register_displacement(sizeof(struct debug_header) + offset);
}
