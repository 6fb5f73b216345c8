/* Updates an immutable treap by copying paths, and keeps some old versions for look-ups. */
#include "../support/collected.h"

enum { VERSIONS = 32, UPDATES_PER_VERSION = 512 };

struct map {
    struct map *side[2];
    uint32_t key, priority;
    uint64_t value;
};

/* Every node on the returned path is new, so a rotation may change it in place. */
static struct map *with(const struct map *map, uint32_t key, uint64_t value) {
    struct map *copy = new_object(sizeof *copy);
    if (!map) {
        uint64_t seed = key;
        *copy = (struct map){.key = key, .priority = (uint32_t)random_next(&seed), .value = value};
        return copy;
    }
    *copy = *map;
    if (key == map->key) {
        copy->value = value;
        return copy;
    }
    int side = key > map->key;
    struct map *child = copy->side[side] = with(map->side[side], key, value);
    if (child->priority <= copy->priority)
        return copy;
    copy->side[side] = child->side[!side];
    child->side[!side] = copy;
    return child;
}

static uint64_t look_up(const struct map *map, uint32_t key) {
    while (map && map->key != key)
        map = map->side[key > map->key];
    return map ? map->value : 0;
}

uint64_t workload(void) {
    uint64_t random = 2, sum = 0;
    size_t keys = scaled(50000), updates = scaled(600000);
    struct map *map = NULL, *versions[VERSIONS] = {0};
    for (size_t i = 0; i < updates; i++) {
        uint32_t key = (uint32_t)random_below(&random, keys);
        map = with(map, key, i);
        if (i % UPDATES_PER_VERSION == 0)
            versions[i / UPDATES_PER_VERSION % VERSIONS] = map;
        if (i % 8 == 0)
            sum = fold(sum, look_up(versions[random_below(&random, VERSIONS)], key));
    }
    return sum;
}
