/* Why blocks are alive: the shortest chains of pointers from the roots. The world must be stopped
   from the first root to the last path. */
#ifndef CGC_LEAK_PATHS_H
#define CGC_LEAK_PATHS_H

#include "leak/blocks.h"
#include "leak/buffer.h"

/* A pointer outside the heap, with what a report says of it. */
struct root_word {
    uintptr_t address, value;
    enum snapshot_root kind;
    uint32_t thread;
};

/* A breadth-first search of the heap. */
struct search {
    struct block_set seen;
    struct buffer found; /* struct found_block, in the order found */
    struct buffer roots; /* struct root_word */
    size_t followed;     /* how many of the blocks found */
};

/* A block's position in the search, from 1. */
typedef uint32_t found_id;

/* False without memory. */
bool search_init(struct search *search);
void search_free(struct search *search);
/* Notes the block that the root points to. Of equally short paths, the earlier root's wins. */
void search_add_root(struct search *search, const struct root_word *root);
/* The same for the blocks that are roots themselves. To a collected block, all malloc blocks
   are. */
void search_add_kept_blocks(struct search *search);
void search_add_malloc_blocks(struct search *search);
/* Follows pointers from what has been noted. Roots added later explain only what is left. */
void search_follow(struct search *search);

/* 0 if the search has not reached the block. */
found_id search_find(const struct search *search, uintptr_t start);
/* For each of `count` groups, the nearest block of its stack among those that are held by the kind
   of root that holds most of its bytes; 0 if there is none. False without memory. */
bool search_pick_examples(const struct search *search, const struct snapshot_group *groups,
                          size_t count, found_id *examples);
/* Describes the root, and appends the path's struct snapshot_step. Needs the stacks lock. */
struct snapshot_path search_path_to(const struct search *search, found_id id, struct buffer *steps);

#endif
