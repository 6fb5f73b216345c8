/* Reads the GNU hash table, as the loader does. */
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

ElfW(Sym) * symbol_in(const struct link_map *library, const char *name) {
    const struct hash_table *table = dynamic_table(library, DT_GNU_HASH);
    ElfW(Sym) *symbols = dynamic_table(library, DT_SYMTAB);
    const char *names = dynamic_table(library, DT_STRTAB);
    const ElfW(Versym) *versions = dynamic_table(library, DT_VERSYM);
    if (!table || !table->buckets || !symbols || !names)
        return NULL;
    uint32_t hash = 5381;
    for (const char *letter = name; *letter; letter++)
        hash = hash * 33 + (unsigned char)*letter;
    const uint32_t *buckets = (const void *)((const ElfW(Addr) *)(table + 1) + table->filter_words);
    const uint32_t *hashes = buckets + table->buckets - table->first_symbol;
    /* The lowest bit of a stored hash ends the bucket. */
    for (uint32_t i = buckets[hash % table->buckets]; i; i = hashes[i] & 1 ? 0 : i + 1)
        if ((hashes[i] | 1) == (hash | 1) && ELF64_ST_TYPE(symbols[i].st_info) == STT_FUNC &&
            symbols[i].st_shndx != SHN_UNDEF && !(versions && versions[i] & OLD_VERSION) &&
            strcmp(names + symbols[i].st_name, name) == 0)
            return &symbols[i];
    return NULL;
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
void *symbol_next(const char *name) {
    const struct link_map *self = _r_debug.r_map;
    while (self && self->l_ld != _DYNAMIC)
        self = self->l_next;
    void *next = first_definition(self, name);
    return next ? next : first_definition(_r_debug.r_map, name);
}
