/* A growing run of bytes or records, in memory that is never a root. */
#ifndef CGC_LEAK_BUFFER_H
#define CGC_LEAK_BUFFER_H

#include "base/basics.h"

/* All zeros is an empty buffer. */
struct buffer {
    void *data;
    size_t size, capacity;
    bool is_incomplete; /* memory ran out, and something was left out */
};

/* Adds `size` bytes and returns them, or NULL without memory. The contents may move. */
void *buffer_extend(struct buffer *buffer, size_t size);
bool buffer_append(struct buffer *buffer, const void *data, size_t size);
void buffer_free(struct buffer *buffer);

#define BUFFER_COUNT(buffer, type) ((buffer).size / sizeof(type))

#endif
