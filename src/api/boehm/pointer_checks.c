/* Checks on pointer arithmetic and pointer stores, for instrumented programs. */
#include "api/boehm/layer.h"

static void abort_on_different_blocks(void *first, void *second) {
    log_message("%p and %p are not in the same block", first, second);
    boehm_abort("GC_same_obj failed");
}

static void abort_on_displacement(void *pointer) {
    log_message("%p does not keep a block alive", pointer);
    boehm_abort("GC_is_valid_displacement failed");
}

static void abort_on_invisible(void *slot) {
    log_message("a pointer at %p would not be seen", slot);
    boehm_abort("GC_is_visible failed");
}

EXPORT void (*GC_same_obj_print_proc)(void *, void *) = abort_on_different_blocks;
EXPORT void (*GC_is_valid_displacement_print_proc)(void *) = abort_on_displacement;
EXPORT void (*GC_is_visible_print_proc)(void *) = abort_on_invisible;

EXPORT void *GC_same_obj(void *first, void *second) {
    if (GC_base(first) != GC_base(second))
        GC_same_obj_print_proc(first, second);
    return first;
}

EXPORT void *GC_is_valid_displacement(void *pointer) {
    char *block = GC_base(pointer);
    size_t offset = (size_t)((char *)pointer - block);
    bool counts =
        !pointer_rules.only_displacements ||
        (offset < LARGEST_DISPLACEMENT && bitmap_test(pointer_rules.displacements, offset));
    if (GC_is_heap_ptr(pointer) && !(block && counts))
        GC_is_valid_displacement_print_proc(pointer);
    return pointer;
}

EXPORT void *GC_is_visible(void *slot) {
    struct block block;
    if ((uintptr_t)slot % sizeof(void *) ||
        (find_gc_block(slot, &block) && !kinds[block.span->kind].has_pointers))
        GC_is_visible_print_proc(slot);
    return slot;
}

EXPORT void *GC_pre_incr(void **slot, ptrdiff_t bytes) {
    void *result = GC_same_obj((char *)*slot + bytes, *slot);
    return *slot = GC_is_valid_displacement(result);
}

EXPORT void *GC_post_incr(void **slot, ptrdiff_t bytes) {
    void *before = *slot;
    GC_pre_incr(slot, bytes);
    return before;
}
