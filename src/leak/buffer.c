/* A buffer is a meta_array of bytes that remembers a failure, so that writers check once. */
#include "leak/buffer.h"

#include <string.h>

#include "os/meta.h"

void *buffer_extend(struct buffer *buffer, size_t size) {
    struct meta_array bytes = {buffer->data, buffer->size, buffer->capacity};
    if (!meta_array_reserve(&bytes, 1, max_size(buffer->size + size, 1))) {
        buffer->is_incomplete = true;
        return NULL;
    }
    *buffer =
        (struct buffer){bytes.items, bytes.count + size, bytes.capacity, buffer->is_incomplete};
    return (char *)bytes.items + bytes.count;
}

bool buffer_append(struct buffer *buffer, const void *data, size_t size) {
    void *room = buffer_extend(buffer, size);
    return room && memcpy(room, data, size);
}

void buffer_free(struct buffer *buffer) {
    meta_free(buffer->data, buffer->capacity);
    *buffer = (struct buffer){0};
}
