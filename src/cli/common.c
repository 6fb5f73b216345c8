/* Errors, memory and files for the command. */
#include "cli/common.h"

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static void print_message(const char *format, va_list arguments) {
    char message[2 * BUFSIZ];
    vsnprintf(message, sizeof message, format, arguments);
    fprintf(stderr, "cgc: %s\n", message);
}

void complain(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    print_message(format, arguments);
    va_end(arguments);
}

void fail_with(int status, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    print_message(format, arguments);
    va_end(arguments);
    exit(status);
}

void *allocated(void *block) {
    if (!block)
        fail("out of memory");
    return block;
}

void *zeroed_array(size_t count, size_t item_size) {
    return allocated(calloc(count ? count : 1, item_size));
}

char *formatted(const char *format, ...) {
    char *text;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    return allocated(length < 0 ? NULL : text);
}

void *vector_with_room(void *items, size_t count, size_t *capacity, size_t item_size) {
    if (items && count < *capacity)
        return items;
    *capacity = 2 * count + 4;
    return allocated(reallocarray(items, *capacity, item_size));
}

char *read_descriptor(int descriptor, size_t *size) {
    char *data = NULL;
    size_t used = 0;
    size_t capacity = 0;
    for (;;) {
        data = vector_with_room(data, used + BUFSIZ, &capacity, 1);
        ssize_t count = read(descriptor, data + used, capacity - used - 1);
        if (count == 0)
            break;
        if (count < 0) {
            free(data);
            return NULL;
        }
        used += (size_t)count;
    }
    data[used] = '\0';
    if (size)
        *size = used;
    return data;
}

char *read_file(const char *path, size_t *size) {
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return NULL;
    char *data = read_descriptor(descriptor, size);
    close(descriptor);
    return data;
}

char *skip_byte_order_mark(char *text) {
    static const char mark[] = "\xef\xbb\xbf";
    return starts_with(text, mark) ? text + strlen(mark) : text;
}

const char *base_name(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

char *directory_of(const char *path) {
    int length = (int)(base_name(path) - path);
    return length ? formatted("%.*s", length > 1 ? length - 1 : 1, path) : formatted(".");
}

bool same_file(const char *path, const char *other_path) {
    struct stat file;
    struct stat other;
    return stat(path, &file) == 0 && stat(other_path, &other) == 0 && file.st_dev == other.st_dev &&
           file.st_ino == other.st_ino;
}
