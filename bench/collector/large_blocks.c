/* Replaces blocks of 32 KiB to 4 MiB at random: pixel buffers, and sparse tables of pointers. */
#include "../support/collected.h"

struct frame {
    unsigned char *pixels;
    size_t size;
    struct cell **table;
    size_t entries;
};

uint64_t workload(void) {
    uint64_t random = 8, sum = 0;
    size_t count = scaled(32);
    struct frame *frames = new_object(count * sizeof *frames);
    for (size_t left = scaled(8000); left; left--) {
        struct frame *frame = &frames[random_below(&random, count)];
        if (frame->pixels)
            sum = fold(sum, frame->pixels[frame->size - 1] + frame->table[0]->value);
        frame->size = random_size(&random, 32 * KIB, 7);
        frame->pixels = new_bytes(frame->size);
        touch_pages(frame->pixels, frame->size, (unsigned char)left);
        frame->entries = random_size(&random, 4096, 4);
        frame->table = new_object(frame->entries * sizeof(void *));
        for (size_t i = 0; i < frame->entries; i += 512)
            frame->table[i] = cons(left + i, NULL);
    }
    return sum;
}
