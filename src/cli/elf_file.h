/* Read-only access to an executable or library of this machine's class. Every offset in the file is
   checked, since it may be cut short or damaged. */
#ifndef CGC_CLI_ELF_FILE_H
#define CGC_CLI_ELF_FILE_H

#include <elf.h>

#include "cli/common.h"

struct elf_file {
    const char *data;
    size_t size;
};

struct elf_symbols {
    const Elf64_Sym *items;
    size_t count;
    const Elf64_Shdr *names;
};

/* Maps any regular file that is not empty. */
bool elf_open(struct elf_file *file, const char *path);
void elf_close(struct elf_file *file);
/* NULL unless the file is 64-bit ELF; everything below then finds nothing. */
const Elf64_Ehdr *elf_header(const struct elf_file *file);

bool elf_has_section(const struct elf_file *file, const char *name);
/* The string at the start of a section, or "". */
const char *elf_section_string(const struct elf_file *file, const char *name);
/* The dynamic loader that the file asks for, or "". */
const char *elf_interpreter(const struct elf_file *file);
/* The first dynamic entry of type `tag`, such as DT_NEEDED, that starts with `prefix`, or NULL. */
const char *elf_dynamic_string(const struct elf_file *file, Elf64_Sxword tag, const char *prefix);
/* In hex, from at most the bytes that a snapshot keeps; empty if there is none. */
char *elf_build_id(const struct elf_file *file);
char *build_id_in_hex(const unsigned char *id, size_t size);

/* `type` is SHT_SYMTAB or SHT_DYNSYM. */
struct elf_symbols elf_symbols(const struct elf_file *file, Elf64_Word type);
const char *elf_symbol_name(const struct elf_file *file, const struct elf_symbols *symbols,
                            size_t index);

#endif
