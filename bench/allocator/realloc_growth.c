/* Grows buffers side by side with realloc: many strings by exactly what is appended, and one
   log by an eighth at a time up to 16 MiB. */
#include "../support/blocks.h"

struct buffer {
    unsigned char *bytes;
    size_t size, limit;
};

/* Appends, or starts again if the buffer is at its limit. Returns a byte that had to be kept. */
static uint64_t extend(struct buffer *buffer, size_t extra) {
    if (buffer->size >= buffer->limit) {
        free(buffer->bytes);
        buffer->bytes = NULL;
        buffer->size = 0;
    }
    size_t old_size = buffer->size;
    buffer->size += extra;
    buffer->bytes = checked(realloc(buffer->bytes, buffer->size));
    touch_pages(buffer->bytes + old_size, extra, (unsigned char)extra);
    return buffer->bytes[old_size ? old_size - 1 : 0];
}

uint64_t workload(void) {
    uint64_t random = 5, sum = 0;
    size_t count = scaled(2000);
    struct buffer *strings = checked(calloc(count, sizeof *strings));
    struct buffer log = {.limit = 16 * MIB};
    for (size_t i = 0; i < count; i++)
        strings[i].limit = random_size(&random, 64, 8);
    for (size_t left = scaled(8000000); left; left--) {
        struct buffer *string = &strings[random_below(&random, count)];
        sum = fold(sum, extend(string, 1 + random_below(&random, 48)));
        if (left % 16384 == 0)
            sum = fold(sum, extend(&log, 4 * KIB + log.size / 8));
    }
    for (size_t i = 0; i < count; i++)
        free(strings[i].bytes);
    free(strings);
    free(log.bytes);
    return sum;
}
