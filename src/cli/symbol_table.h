/* The functions and variables of one module, by address. Unlike addr2line it honours their sizes,
   so code in a stripped file is not credited to the exported function before it. */
#ifndef CGC_CLI_SYMBOL_TABLE_H
#define CGC_CLI_SYMBOL_TABLE_H

#include "cli/elf_file.h"
#include "cli/report.h"

struct symbol {
    uint64_t start;
    uint64_t size;
    const char *name; /* mangled; valid until the table is closed */
};

struct symbol_table {
    struct elf_file file;
    struct elf_file debug_file;
    bool has_lines;
    VECTOR(struct symbol) symbols;
};

/* The table is empty if the file is gone or is no longer the one that was loaded. */
void symbol_table_open(struct symbol_table *table, const struct module *module);
const struct symbol *symbol_table_find(const struct symbol_table *table, uint64_t address);
void symbol_table_close(struct symbol_table *table);

#endif
