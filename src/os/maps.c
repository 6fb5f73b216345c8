/* Parses the maps file, whose lines are "start-end rwxp offset device inode name". */
#include "os/maps.h"

#include <string.h>

#include "os/emulator.h"
#include "os/proc.h"

static char *parse_hex(char *text, uintptr_t *value) {
    for (*value = 0; *text >= '0'; text++)
        *value = *value * 16 + (uintptr_t)(*text <= '9' ? *text - '0' : *text - 'a' + 10);
    return text + (*text != '\0');
}

static char *next_field(char *text) {
    text = strchrnul(text, ' ');
    return text + strspn(text, " ");
}

static bool parse_line(char *line, struct mapping *mapping) {
    char *access = parse_hex(parse_hex(line, &mapping->start), &mapping->end);
    if (strnlen(access, 4) < 4)
        return false;
    mapping->readable = access[0] == 'r';
    mapping->writable = access[1] == 'w';
    mapping->executable = access[2] == 'x';
    mapping->shared = access[3] == 's';
    char *inode = next_field(next_field(next_field(access)));
    mapping->name = next_field(inode);
    mapping->has_file = *inode != '0' || *mapping->name == '/';
    return true;
}

/* /proc/self is empty once the main thread has exited, but is the one that an emulator fills in. */
static bool read_text(struct meta_array *text) {
    if (is_emulated())
        return emulator_shares_addresses() && proc_read("/proc/self/maps", text);
    return proc_read("/proc/thread-self/maps", text);
}

bool maps_read(struct maps *maps) {
    maps->list.count = 0;
    if (!read_text(&maps->text))
        return false;
    for (char *line = maps->text.items, *end; (end = strchr(line, '\n')); line = end + 1) {
        *end = '\0';
        struct mapping *mapping = meta_array_append(&maps->list, sizeof *mapping);
        if (!mapping || !parse_line(line, mapping))
            return false;
    }
    return maps->list.count > 0;
}

const struct mapping *maps_find(const struct maps *maps, uintptr_t address) {
    const struct mapping *list = maps_first(maps);
    size_t low = 0, high = maps->list.count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (address < list[middle].start)
            high = middle;
        else if (address >= list[middle].end)
            low = middle + 1;
        else
            return &list[middle];
    }
    return NULL;
}

bool is_shared_memory(const struct mapping *mapping) {
    static const char *const prefixes[] = {"/dev/zero", "/dev/shm/", "/memfd:", "/SYSV", "[anon"};
    for (size_t i = 0; i < LENGTH_OF(prefixes); i++)
        if (strncmp(mapping->name, prefixes[i], strlen(prefixes[i])) == 0)
            return true;
    return false;
}
