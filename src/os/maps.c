/* Parses the maps file, whose lines are "start-end rwxp offset device inode name". */
#include "os/maps.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>

#include "base/text.h"
#include "os/emulator.h"
#include "os/proc.h"

#define OWN_MAPS "/proc/thread-self/maps"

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
    char *device = next_field(next_field(access)), *inode = next_field(device);
    uintptr_t major = strtoul(device, &device, 16);
    mapping->device = major << 32 | strtoul(device + (*device == ':'), NULL, 16);
    mapping->inode = strtoul(inode, NULL, 10);
    mapping->name = next_field(inode);
    mapping->has_file = *inode != '0' || *mapping->name == '/';
    return true;
}

/* /proc/self is empty once the main thread has exited, but is the one that an emulator fills in. */
static bool read_text(struct meta_array *text) {
    if (is_emulated())
        return emulator_shares_addresses() && proc_read("/proc/self/maps", text);
    return proc_read(OWN_MAPS, text);
}

bool maps_read(struct maps *maps) {
    maps->list.count = 0;
    if (!read_text(&maps->text))
        return false;
    for (char *line = maps->text.items, *end; (end = strchr(line, '\n')); line = end + 1) {
        *end = '\0';
        struct mapping *mapping = meta_array_append(&maps->list, sizeof *mapping);
        if (!mapping || !parse_line(line, mapping)) {
            maps->list.count = 0;
            return false;
        }
    }
    return maps->list.count > 0;
}

/* PROCMAP_QUERY (Linux 6.11), from linux/fs.h, which is older than this on many systems. */
struct query {
    uint64_t size, flags, address, start, end, access, page_size, offset, inode;
    uint32_t major, minor, name_size, build_id_size;
    uint64_t name, build_id;
};
#define QUERY_MAPPING _IOWR('f', 17, struct query)
enum { MAY_READ = 1, MAY_WRITE = 2, MAY_EXECUTE = 4, IS_SHARED = 8, COVERING_OR_NEXT = 16 };

static bool is_same(const struct mapping *mapping, const struct query *found) {
    uint64_t access = mapping->readable * MAY_READ | mapping->writable * MAY_WRITE |
                      mapping->executable * MAY_EXECUTE | mapping->shared * IS_SHARED;
    return found->start == mapping->start && found->end == mapping->end &&
           found->access == access && found->inode == mapping->inode &&
           ((uint64_t)found->major << 32 | found->minor) == mapping->device;
}

/* Most of the cost of the text is in the names, which this does not ask for. */
static bool is_current(const struct maps *maps, int file) {
    const struct mapping *mapping = maps_first(maps), *end = mapping + maps->list.count;
    /* Only the text lists the kernel's own page. */
    end -= strcmp(end[-1].name, "[vsyscall]") == 0;
    for (uintptr_t at = 0;; at = mapping++->end) {
        struct query query = {.size = sizeof query, .flags = COVERING_OR_NEXT, .address = at};
        if (ioctl(file, QUERY_MAPPING, &query) != 0)
            return errno == ENOENT && mapping == end;
        if (mapping == end || !is_same(mapping, &query))
            return false;
    }
}

bool maps_refresh(struct maps *maps) {
    int file = maps->list.count && !is_emulated() ? proc_open(OWN_MAPS) : -1;
    bool current = file >= 0 && is_current(maps, file);
    proc_close(file);
    return current || maps_read(maps);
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
        if (starts_with(mapping->name, prefixes[i]))
            return true;
    return false;
}

bool is_main_stack(const struct mapping *mapping) {
    return strcmp(mapping->name, "[stack]") == 0;
}
