/* Reads the hash tables, as the loader does. */
#include "os/symbols.h"

#include <string.h>

#include "base/basics.h"

/* A static program has none. */
#pragma weak _DYNAMIC

enum { OLD_VERSION = 0x8000 };

/* Followed by the filter's words, the buckets, and a hash for each symbol from `first_symbol`. */
struct hash_table {
    uint32_t buckets, first_symbol, filter_words, filter_shift;
};

/* The loader relocates these addresses only where the section is writable. */
static void *dynamic_table(const struct link_map *library, ElfW(Sxword) tag) {
    for (const ElfW(Dyn) *entry = library->l_ld; entry->d_tag != DT_NULL; entry++) {
        ElfW(Addr) address = entry->d_un.d_ptr;
        if (entry->d_tag == tag)
            return (void *)(address < library->l_addr ? address + library->l_addr : address);
    }
    return NULL;
}

struct symbols {
    ElfW(Sym) * all;
    const char *names;
    const ElfW(Versym) * versions;
};

static START_UP bool defines(const struct symbols *symbols, uint32_t index, const char *name) {
    const ElfW(Sym) *symbol = &symbols->all[index];
    return ELF64_ST_TYPE(symbol->st_info) == STT_FUNC && symbol->st_shndx != SHN_UNDEF &&
           !(symbols->versions && symbols->versions[index] & OLD_VERSION) &&
           strcmp(symbols->names + symbol->st_name, name) == 0;
}

static ElfW(Sym) * find_by_gnu_hash(const struct hash_table *table, const struct symbols *symbols,
                                    const char *name) {
    uint32_t hash = 5381;
    for (const char *letter = name; *letter; letter++)
        hash = hash * 33 + (unsigned char)*letter;
    const uint32_t *buckets = (const void *)((const ElfW(Addr) *)(table + 1) + table->filter_words);
    const uint32_t *hashes = buckets + table->buckets - table->first_symbol;
    /* The lowest bit of a stored hash ends the bucket. */
    for (uint32_t i = buckets[hash % table->buckets]; i; i = hashes[i] & 1 ? 0 : i + 1)
        if ((hashes[i] | 1) == (hash | 1) && defines(symbols, i, name))
            return &symbols->all[i];
    return NULL;
}

/* The table is the number of buckets, the number of symbols, the buckets, and each symbol's
   next. */
static ElfW(Sym) *
    find_by_old_hash(const uint32_t *table, const struct symbols *symbols, const char *name) {
    uint32_t hash = 0;
    for (const char *letter = name; *letter; letter++) {
        hash = (hash << 4) + (unsigned char)*letter;
        hash = (hash ^ (hash >> 24 & 0xf0)) & 0x0fffffff;
    }
    for (uint32_t i = table[2 + hash % table[0]]; i; i = table[2 + table[0] + i])
        if (defines(symbols, i, name))
            return &symbols->all[i];
    return NULL;
}

START_UP ElfW(Sym) * symbol_in(const struct link_map *library, const char *name) {
    struct symbols symbols = {dynamic_table(library, DT_SYMTAB), dynamic_table(library, DT_STRTAB),
                              dynamic_table(library, DT_VERSYM)};
    if (!symbols.all || !symbols.names)
        return NULL;
    const struct hash_table *table = dynamic_table(library, DT_GNU_HASH);
    if (table)
        return table->buckets ? find_by_gnu_hash(table, &symbols, name) : NULL;
    const uint32_t *old_table = dynamic_table(library, DT_HASH);
    return old_table && old_table[0] ? find_by_old_hash(old_table, &symbols, name) : NULL;
}

static void *first_definition(const struct link_map *library, const char *name) {
    for (; library; library = library->l_next) {
        const ElfW(Sym) *symbol = library->l_ld == _DYNAMIC ? NULL : symbol_in(library, name);
        if (symbol)
            return (void *)(library->l_addr + symbol->st_value);
    }
    return NULL;
}

/* If this library was loaded after libc, nothing follows it. */
START_UP void *symbol_next(const char *name) {
    const struct link_map *self = _r_debug.r_map;
    while (self && self->l_ld != _DYNAMIC)
        self = self->l_next;
    void *next = first_definition(self, name);
    return next ? next : first_definition(_r_debug.r_map, name);
}
