/* Renders pages from parts, and keeps the most recently used in a doubly linked list. */
#include "../support/collected.h"

struct part {
    struct part *next;
    unsigned char *bytes;
    size_t size;
};

struct page {
    struct page *newer, *older;
    struct part *parts;
    size_t key;
};

static struct page *render(size_t key) {
    uint64_t random = key;
    struct page *page = new_object(sizeof *page);
    page->key = key;
    for (size_t left = 2 + random_below(&random, 8); left; left--) {
        struct part *part = new_object(sizeof *part);
        size_t size = random_skewed_size(&random, 16, 6);
        *part = (struct part){page->parts, memset(new_bytes(size), (int)key, size), size};
        page->parts = part;
    }
    return page;
}

static void unlink_page(struct page *page) {
    page->newer->older = page->older;
    page->older->newer = page->newer;
    page->newer = page->older = NULL;
}

uint64_t workload(void) {
    uint64_t random = 19, sum = 0;
    size_t keys = scaled(60000), room = scaled(8000);
    struct page **known = new_object(keys * sizeof(void *)), *ring = new_object(sizeof *ring);
    ring->newer = ring->older = ring;
    for (size_t left = scaled(1200000); left; left--) {
        size_t key = random_below(&random, 1 + random_below(&random, keys));
        if (known[key]) {
            unlink_page(known[key]);
        } else if (room) {
            room--;
        } else {
            known[ring->newer->key] = NULL;
            unlink_page(ring->newer);
        }
        struct page *page = known[key] = known[key] ? known[key] : render(key);
        page->newer = ring;
        page->older = ring->older;
        ring->older = ring->older->newer = page;
        sum = fold(sum, page->parts->size + page->parts->bytes[0]);
    }
    return sum;
}
