/* A program with a leak to find: removing an entry frees the entry but not its name. */
#include <stdlib.h>
#include <string.h>

struct entry {
    struct entry *next;
    char *name;
};

static struct entry *entries;

static void add_entry(const char *name) {
    struct entry *entry = malloc(sizeof *entry);
    if (!entry)
        abort();
    *entry = (struct entry){entries, strdup(name)};
    entries = entry;
}

static void remove_entry(void) {
    struct entry *entry = entries;
    entries = entry->next;
    free(entry);
}

int main(void) {
    add_entry("alpha");
    add_entry("beta");
    add_entry("gamma");
    while (entries)
        remove_entry();
    return 0;
}
