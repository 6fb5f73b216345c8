/* Searches sliding puzzles breadth first. Each search keeps every position that it has seen, in a
   trie, and then drops them all at once. */
#include "../support/collected.h"

#include <stdbool.h>

enum { SIDE = 4, TILES = SIDE * SIDE, FANOUT = 4 };

struct position {
    struct position *parent, *next_in_queue;
    uint8_t *tiles;
    unsigned gap;
};

struct seen {
    struct seen *children[FANOUT];
    const struct position *position;
};

static bool is_new(struct seen **place, const struct position *position) {
    uint64_t halves[2];
    memcpy(halves, position->tiles, TILES);
    uint64_t seed = halves[0] << 4 | halves[1];
    for (uint64_t hash = random_next(&seed); *place; hash /= FANOUT) {
        if (memcmp((*place)->position->tiles, position->tiles, TILES) == 0)
            return false;
        place = &(*place)->children[hash % FANOUT];
    }
    *place = new_object(sizeof **place);
    (*place)->position = position;
    return true;
}

/* NULL if the gap would leave the board. */
static struct position *slide(struct position *from, unsigned direction) {
    static const unsigned across[] = {1, -1U, 0, 0}, down[] = {0, 0, 1, -1U};
    unsigned column = from->gap % SIDE + across[direction];
    unsigned row = from->gap / SIDE + down[direction];
    if (column >= SIDE || row >= SIDE)
        return NULL;
    struct position *to = new_object(sizeof *to);
    *to = (struct position){from, NULL, memcpy(new_bytes(TILES), from->tiles, TILES),
                            row * SIDE + column};
    to->tiles[from->gap] = from->tiles[to->gap];
    to->tiles[to->gap] = 0;
    return to;
}

static uint64_t search(uint64_t sum, unsigned gap, size_t limit) {
    struct position *head = new_object(sizeof *head), *tail = head;
    struct seen *seen = NULL;
    *head = (struct position){.tiles = new_bytes(TILES), .gap = gap};
    for (unsigned i = 0; i < TILES; i++)
        head->tiles[i] = (uint8_t)((i + TILES - gap) % TILES);
    is_new(&seen, head);
    for (; limit; limit--, head = head->next_in_queue)
        for (unsigned direction = 0; direction < 4; direction++) {
            struct position *next = slide(head, direction);
            if (next && is_new(&seen, next))
                tail = tail->next_in_queue = next;
        }
    for (; tail; tail = tail->parent)
        sum = fold(sum, tail->gap);
    return sum;
}

uint64_t workload(void) {
    uint64_t random = 15, sum = 0;
    for (int round = 0; round < 60; round++)
        sum = search(sum, (unsigned)random_below(&random, TILES),
                     scaled(random_size(&random, 2000, 5)));
    return sum;
}
