/* Finding sections, symbols and notes in a mapped ELF file. */
#include "cli/elf_file.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/snapshot_format.h"

bool elf_open(struct elf_file *file, const char *path) {
    *file = (struct elf_file){0};
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0)
        return false;
    struct stat status;
    if (fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode)) {
        void *data = mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, descriptor, 0);
        if (data != MAP_FAILED)
            *file = (struct elf_file){data, (size_t)status.st_size};
    }
    close(descriptor);
    return file->data != NULL;
}

void elf_close(struct elf_file *file) {
    if (file->data)
        munmap((void *)file->data, file->size);
    *file = (struct elf_file){0};
}

static const void *bytes_at(const struct elf_file *file, uint64_t offset, uint64_t size) {
    bool inside = offset < file->size && size <= file->size - offset;
    return inside ? file->data + offset : NULL;
}

/* The format aligns every table, so one that is not aligned is damaged. */
static const void *table_at(const struct elf_file *file, uint64_t offset, uint64_t size) {
    return offset % sizeof(Elf64_Addr) == 0 ? bytes_at(file, offset, size) : NULL;
}

static const char *string_at(const struct elf_file *file, uint64_t offset) {
    const char *start = bytes_at(file, offset, 1);
    return start && memchr(start, '\0', file->size - offset) ? start : "";
}

const Elf64_Ehdr *elf_header(const struct elf_file *file) {
    const Elf64_Ehdr *header = bytes_at(file, 0, sizeof *header);
    bool usable = header && memcmp(header->e_ident, ELFMAG, SELFMAG) == 0 &&
                  header->e_ident[EI_CLASS] == ELFCLASS64;
    return usable ? header : NULL;
}

static const Elf64_Shdr *section_at(const struct elf_file *file, size_t index) {
    const Elf64_Ehdr *header = elf_header(file);
    if (!header || index >= header->e_shnum)
        return NULL;
    return table_at(file, header->e_shoff + index * sizeof(Elf64_Shdr), sizeof(Elf64_Shdr));
}

static const char *name_in(const struct elf_file *file, const Elf64_Shdr *names, uint64_t offset) {
    return names ? string_at(file, names->sh_offset + offset) : "";
}

static const Elf64_Shdr *section_named(const struct elf_file *file, const char *name) {
    const Elf64_Shdr *section;
    for (size_t i = 0; (section = section_at(file, i)); i++) {
        const Elf64_Shdr *names = section_at(file, elf_header(file)->e_shstrndx);
        if (section->sh_type != SHT_NOBITS && !strcmp(name_in(file, names, section->sh_name), name))
            return section;
    }
    return NULL;
}

/* The first section of `type` whose contents are wholly in the file. */
static const Elf64_Shdr *section_of_type(const struct elf_file *file, Elf64_Word type) {
    const Elf64_Shdr *section;
    for (size_t i = 0; (section = section_at(file, i)); i++)
        if (section->sh_type == type && table_at(file, section->sh_offset, section->sh_size))
            return section;
    return NULL;
}

bool elf_has_section(const struct elf_file *file, const char *name) {
    return section_named(file, name) != NULL;
}

const char *elf_section_string(const struct elf_file *file, const char *name) {
    return name_in(file, section_named(file, name), 0);
}

const char *elf_interpreter(const struct elf_file *file) {
    const Elf64_Ehdr *header = elf_header(file);
    for (size_t i = 0; header && i < header->e_phnum; i++) {
        const Elf64_Phdr *segment =
            table_at(file, header->e_phoff + i * sizeof *segment, sizeof *segment);
        if (segment && segment->p_type == PT_INTERP)
            return string_at(file, segment->p_offset);
    }
    return "";
}

const char *elf_dynamic_string(const struct elf_file *file, Elf64_Sxword tag, const char *prefix) {
    const Elf64_Shdr *section = section_of_type(file, SHT_DYNAMIC);
    if (!section)
        return NULL;
    const Elf64_Dyn *entries = (const Elf64_Dyn *)(file->data + section->sh_offset);
    for (size_t i = 0; i < section->sh_size / sizeof *entries; i++) {
        if (entries[i].d_tag != tag)
            continue;
        const char *name = name_in(file, section_at(file, section->sh_link), entries[i].d_un.d_val);
        if (starts_with(name, prefix))
            return name;
    }
    return NULL;
}

char *build_id_in_hex(const unsigned char *id, size_t size) {
    const size_t kept = sizeof(struct snapshot_module){0}.build_id;
    char *hex = zeroed_array(2 * kept + 1, 1);
    for (size_t i = 0; i < size && i < kept; i++)
        snprintf(hex + 2 * i, sizeof "ff", "%02x", id[i]);
    return hex;
}

char *elf_build_id(const struct elf_file *file) {
    const Elf64_Shdr *section = section_named(file, ".note.gnu.build-id");
    Elf64_Nhdr note = {0};
    const void *start = section ? bytes_at(file, section->sh_offset, sizeof note) : NULL;
    const unsigned char *id = NULL;
    if (start) {
        memcpy(&note, start, sizeof note);
        id = bytes_at(file, section->sh_offset + sizeof note + sizeof ELF_NOTE_GNU, note.n_descsz);
    }
    return build_id_in_hex(id, id ? note.n_descsz : 0);
}

struct elf_symbols elf_symbols(const struct elf_file *file, Elf64_Word type) {
    const Elf64_Shdr *section = section_of_type(file, type);
    if (!section)
        return (struct elf_symbols){0};
    return (struct elf_symbols){(const Elf64_Sym *)(file->data + section->sh_offset),
                                section->sh_size / sizeof(Elf64_Sym),
                                section_at(file, section->sh_link)};
}

const char *elf_symbol_name(const struct elf_file *file, const struct elf_symbols *symbols,
                            size_t index) {
    return name_in(file, symbols->names, symbols->items[index].st_name);
}
