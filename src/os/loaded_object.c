/* Reads a loaded object's program headers. */
#include "os/loaded_object.h"

#include "base/basics.h"
#include "os/zone.h"

#include <link.h>
#include <stdio.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

static const struct link_map *object_at(uintptr_t address) {
    struct dl_find_object object;
    return _dl_find_object((void *)address, &object) == 0 ? object.dlfo_link_map : NULL;
}

static bool is_executable(const struct link_map *object) {
    return object && !object->l_prev && !object->l_name[0];
}

bool is_in_executable(uintptr_t address) {
    return is_executable(object_at(address));
}

bool are_in_one_object(uintptr_t one, uintptr_t other) {
    return object_at(one) && object_at(one) == object_at(other);
}

START_UP const char *name_if_loaded_after(uintptr_t address, uintptr_t other) {
    const struct link_map *wanted = object_at(address), *object = object_at(other);
    while (object && (object = object->l_next))
        if (object == wanted)
            return object->l_name;
    return NULL;
}

struct segments {
    const Elf64_Phdr *first, *end;
};

static struct segments segments_of(const struct dl_find_object *object) {
    /* An executable with gaps is reported a segment at a time, so its header may lie elsewhere. */
    if (is_executable(object->dlfo_link_map)) {
        const Elf64_Phdr *first = (const Elf64_Phdr *)getauxval(AT_PHDR);
        return (struct segments){first, first + getauxval(AT_PHNUM)};
    }
    const Elf64_Ehdr *header = object->dlfo_map_start;
    if (memcmp(header->e_ident, ELFMAG, SELFMAG) != 0)
        return (struct segments){NULL, NULL};
    const Elf64_Phdr *first = (const Elf64_Phdr *)((const char *)header + header->e_phoff);
    return (struct segments){first, first + header->e_phnum};
}

static bool read_mapped_path(const struct dl_find_object *object, char *path, size_t capacity) {
    struct segments segments = segments_of(object);
    for (const Elf64_Phdr *segment = segments.first; segment != segments.end; segment++) {
        if (segment->p_type != PT_LOAD)
            continue;
        uintptr_t start = object->dlfo_link_map->l_addr + segment->p_vaddr;
        char link[64];
        (void)snprintf(link, sizeof link, "/proc/self/map_files/%zx-%zx",
                       align_down(start, system_page_size()),
                       align_up(start + segment->p_filesz, system_page_size()));
        ssize_t length = readlink(link, path, capacity - 1);
        if (length > 0) {
            path[length] = '\0';
            return true;
        }
    }
    return false;
}

void loaded_object_path(const struct dl_find_object *object, char *path, size_t capacity) {
    const char *name = object->dlfo_link_map->l_name;
    if (name[0] != '/' && read_mapped_path(object, path, capacity))
        return;
    (void)snprintf(path, capacity, "%s", name[0] ? name : (const char *)getauxval(AT_EXECFN));
}

size_t loaded_object_build_id(const struct dl_find_object *object, uint8_t *id, size_t capacity) {
    struct segments segments = segments_of(object);
    for (const Elf64_Phdr *segment = segments.first; segment != segments.end; segment++) {
        if (segment->p_type != PT_NOTE)
            continue;
        size_t alignment = segment->p_align == 8 ? 8 : 4;
        uintptr_t at = object->dlfo_link_map->l_addr + segment->p_vaddr;
        uintptr_t end = at + segment->p_memsz;
        while (at + sizeof(Elf64_Nhdr) <= end) {
            const Elf64_Nhdr *note = (const Elf64_Nhdr *)at;
            uintptr_t contents = align_up(at + sizeof *note + note->n_namesz, alignment);
            at = align_up(contents + note->n_descsz, alignment);
            if (at > end || note->n_type != NT_GNU_BUILD_ID || note->n_namesz != sizeof "GNU" ||
                memcmp(note + 1, "GNU", sizeof "GNU") != 0)
                continue;
            size_t size = min_size(note->n_descsz, capacity);
            memcpy(id, (const void *)contents, size);
            return size;
        }
    }
    return 0;
}
