/* Reading a module's symbols, from its separate debug file too. */
#include "cli/symbol_table.h"

#include <stdlib.h>
#include <string.h>

#define DEBUG_DIRECTORY "/usr/lib/debug"

/* Looks where gdb and addr2line do: by build id, then by the name in .gnu_debuglink. */
static void open_debug_file(struct symbol_table *table, const char *path, const char *build_id) {
    const char *link = elf_section_string(&table->file, ".gnu_debuglink");
    char *directory = directory_of(path);
    char *candidates[] = {
        formatted(DEBUG_DIRECTORY "/.build-id/%.2s/%s.debug", build_id,
                  build_id + strnlen(build_id, 2)),
        formatted("%s/%s", directory, link),
        formatted("%s/.debug/%s", directory, link),
        formatted(DEBUG_DIRECTORY "%s/%s", directory, link),
    };
    for (size_t i = 0; i < LENGTH_OF(candidates); i++) {
        if (!table->debug_file.data && !same_file(candidates[i], path) &&
            elf_open(&table->debug_file, candidates[i])) {
            char *its_id = elf_build_id(&table->debug_file);
            if (strcmp(its_id, build_id) != 0)
                elf_close(&table->debug_file);
            free(its_id);
        }
        free(candidates[i]);
    }
    free(directory);
}

static void add_symbols(struct symbol_table *table, const struct elf_file *file, Elf64_Word type) {
    struct elf_symbols symbols = elf_symbols(file, type);
    for (size_t i = 0; i < symbols.count; i++) {
        const Elf64_Sym *entry = &symbols.items[i];
        struct symbol symbol = {entry->st_value, entry->st_size,
                                elf_symbol_name(file, &symbols, i)};
        if (entry->st_shndx != SHN_UNDEF && ELF64_ST_TYPE(entry->st_info) != STT_TLS && symbol.size)
            VECTOR_PUSH(table->symbols, symbol);
    }
}

/* Of several names for one address the shortest comes last, to be found: strdup, not __strdup. */
static int by_address(const void *first, const void *second) {
    const struct symbol *one = first;
    const struct symbol *other = second;
    int order = COMPARE(one->start, other->start);
    order = order ? order : COMPARE(strlen(other->name), strlen(one->name));
    return order ? order : strcmp(other->name, one->name);
}

static bool has_lines(const struct elf_file *file) {
    return elf_has_section(file, ".debug_line") || elf_has_section(file, ".zdebug_line");
}

void symbol_table_open(struct symbol_table *table, const struct module *module) {
    *table = (struct symbol_table){0};
    if (!elf_open(&table->file, module->path)) {
        if (module->path[0] == '/') /* the vDSO has a name but no file */
            complain("cannot read %s, so its frames have no names", module->path);
        return;
    }
    char *build_id = elf_build_id(&table->file);
    if (*module->build_id && *build_id && strcmp(build_id, module->build_id) != 0) {
        complain("%s has changed since it was loaded, so its frames have no names", module->path);
    } else {
        if (!has_lines(&table->file))
            open_debug_file(table, module->path, build_id);
        table->has_lines = has_lines(&table->file) || has_lines(&table->debug_file);
        add_symbols(table, &table->file, SHT_DYNSYM);
        add_symbols(table, &table->file, SHT_SYMTAB);
        add_symbols(table, &table->debug_file, SHT_SYMTAB);
    }
    free(build_id);
    if (table->symbols.count)
        qsort(table->symbols.items, table->symbols.count, sizeof(struct symbol), by_address);
}

const struct symbol *symbol_table_find(const struct symbol_table *table, uint64_t address) {
    size_t low = 0;
    size_t high = table->symbols.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (table->symbols.items[middle].start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    if (low == 0)
        return NULL;
    const struct symbol *symbol = &table->symbols.items[low - 1];
    return address - symbol->start < symbol->size ? symbol : NULL;
}

void symbol_table_close(struct symbol_table *table) {
    elf_close(&table->file);
    elf_close(&table->debug_file);
    free(table->symbols.items);
}
