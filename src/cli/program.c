/* Inspecting a program before it runs. Without this, one that ignores LD_PRELOAD would pass for one
   that has no leaks. */
#include "cli/program.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "base/snapshot_format.h"
#include "cli/elf_file.h"

/* The kernel's limits on "#!". */
enum { LONGEST_SCRIPT_LINE = 255, MOST_INTERPRETERS = 5 };

extern const Elf64_Ehdr own_header __asm__("__ehdr_start");

static bool is_runnable(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode) && access(path, X_OK) == 0;
}

char *program_find(const char *name) {
    if (strchr(name, '/'))
        return access(name, F_OK) == 0 ? formatted("%s", name) : NULL;
    const char *search = getenv("PATH");
    char *directories = formatted("%s", search ? search : DEFAULT_SEARCH_PATH);
    char *path = NULL;
    for (char *rest = directories, *directory; !path && (directory = strsep(&rest, ":"));) {
        path = formatted("%s/%s", *directory ? directory : ".", name);
        if (!is_runnable(path)) {
            free(path);
            path = NULL;
        }
    }
    free(directories);
    return path;
}

/* The program that a script's first line runs, looking through `env`; NULL if there is none. */
static char *script_interpreter(const struct elf_file *file) {
    if (file->size < strlen("#!") || memcmp(file->data, "#!", strlen("#!")) != 0)
        return NULL;
    char line[LONGEST_SCRIPT_LINE + 1] = {0};
    memcpy(line, file->data, file->size < LONGEST_SCRIPT_LINE ? file->size : LONGEST_SCRIPT_LINE);
    line[strcspn(line, "\n")] = '\0';
    char *rest;
    char *word = strtok_r(line + strlen("#!"), " \t", &rest);
    if (!word || strcmp(base_name(word), "env") != 0)
        return word ? formatted("%s", word) : NULL;
    do
        word = strtok_r(NULL, " \t", &rest);
    while (word && (*word == '-' || strchr(word, '=')));
    return word ? program_find(word) : NULL;
}

/* The loader ignores LD_PRELOAD when running the file would add privileges. */
static const char *privilege_obstacle(const char *path) {
    struct stat file;
    struct statvfs mount;
    if (stat(path, &file) != 0 || (statvfs(path, &mount) == 0 && mount.f_flag & ST_NOSUID))
        return NULL;
    if (file.st_mode & S_ISUID && file.st_uid != getuid())
        return "is set-uid, so the loader ignores LD_PRELOAD; use a copy without that bit";
    if (file.st_mode & S_ISGID && file.st_mode & S_IXGRP && file.st_gid != getgid())
        return "is set-gid, so the loader ignores LD_PRELOAD; use a copy without that bit";
    if (getuid() != 0 && getxattr(path, "security.capability", NULL, 0) > 0)
        return "has file capabilities, so the loader ignores LD_PRELOAD; use a copy without them";
    return NULL;
}

enum mention { ABSENT, IMPORTED, DEFINED };

static enum mention mention_of(const struct elf_file *file, const char *name) {
    static const Elf64_Word tables[] = {SHT_DYNSYM, SHT_SYMTAB};
    for (size_t table = 0; table < LENGTH_OF(tables); table++) {
        struct elf_symbols symbols = elf_symbols(file, tables[table]);
        for (size_t i = 0; i < symbols.count; i++)
            if (strcmp(elf_symbol_name(file, &symbols, i), name) == 0)
                return symbols.items[i].st_shndx == SHN_UNDEF ? IMPORTED : DEFINED;
    }
    return ABSENT;
}

static bool has_cgc_built_in(const struct elf_file *file) {
    return mention_of(file, "cgc_get_stats") == DEFINED && mention_of(file, "malloc") == DEFINED;
}

static const char *allocator_obstacle(const struct elf_file *file) {
    static const char *const sanitizers[] = {"__asan_init", "__tsan_init", "__msan_init"};
    for (size_t i = 0; i < LENGTH_OF(sanitizers); i++)
        if (mention_of(file, sanitizers[i]) != ABSENT)
            return "is built with a sanitizer, which has its own allocator; drop -fsanitize";
    if (elf_dynamic_string(file, DT_NEEDED, "liblsan.so"))
        return "is built with LeakSanitizer, which has its own allocator; drop -fsanitize";
    if (mention_of(file, "malloc") == DEFINED)
        return "has its own allocator (it defines malloc); build it to use the C library's";
    return NULL;
}

/* Why the library cannot take over in this file, or NULL. */
static const char *format_obstacle(const struct elf_file *file) {
    if (file->size < EI_NIDENT || memcmp(file->data, ELFMAG, SELFMAG) != 0)
        return NULL;
    if (file->data[EI_CLASS] == ELFCLASS32)
        return "is a 32-bit program, and the library is 64-bit";
    const Elf64_Ehdr *header = elf_header(file);
    if (!header || header->e_machine != own_header.e_machine)
        return "is not a program for this processor";
    if (elf_dynamic_string(file, DT_SONAME, "ld-linux"))
        return NULL; /* the loader, run by hand, preloads as usual */
    if (!*elf_interpreter(file) && elf_dynamic_string(file, DT_NEEDED, ""))
        return "is a library, not a program";
    if (!*elf_interpreter(file))
        return "is statically linked, so nothing can be preloaded; link it dynamically";
    if (starts_with(base_name(elf_interpreter(file)), "ld-musl"))
        return "uses musl, and the library is built for glibc";
    return allocator_obstacle(file);
}

/* Allocators that sit beside malloc: the program can be checked, but only in part. */
static void warn_of_other_heaps(const struct elf_file *file, const char *path) {
    static const char *const entries[] = {"mallocx", "je_malloc", "tc_malloc", "mi_malloc",
                                          "_rjem_malloc"};
    const char *other = elf_has_section(file, ".go.buildinfo") ? "Go" : NULL;
    for (size_t i = 0; i < LENGTH_OF(entries) && !other; i++)
        if (mention_of(file, entries[i]) != ABSENT)
            other = entries[i];
    if (other)
        complain("%s also has its own allocator (%s); only blocks from malloc are seen", path,
                 other);
}

struct inspection {
    struct elf_file file; /* of the program, or of the interpreter that runs in the end */
    char *interpreter;
    bool built_in;
    char *objection; /* a clause, or NULL */
};

static struct inspection inspect(const char *program) {
    struct inspection found = {0};
    elf_open(&found.file, program);
    char *next;
    for (int depth = 0; depth < MOST_INTERPRETERS && (next = script_interpreter(&found.file));
         depth++) {
        free(found.interpreter);
        found.interpreter = next;
        elf_close(&found.file);
        elf_open(&found.file, found.interpreter);
    }
    found.built_in = has_cgc_built_in(&found.file);
    const char *obstacle = privilege_obstacle(found.interpreter ? found.interpreter : program);
    obstacle = obstacle || found.built_in ? obstacle : format_obstacle(&found.file);
    if (!obstacle && found.interpreter && access(found.interpreter, F_OK) != 0)
        obstacle = "does not exist";
    if (obstacle && found.interpreter)
        found.objection = formatted("its interpreter %s %s", found.interpreter, obstacle);
    else if (obstacle)
        found.objection = formatted("it %s", obstacle);
    return found;
}

static void inspection_close(struct inspection *found) {
    elf_close(&found->file);
    free(found->interpreter);
    free(found->objection);
}

bool program_inspect(const char *program) {
    struct inspection found = inspect(program);
    if (found.objection)
        fail_with(STATUS_CANNOT_RUN, "cannot work on %s: %s", program, found.objection);
    warn_of_other_heaps(&found.file, found.interpreter ? found.interpreter : program);
    inspection_close(&found);
    return !found.built_in;
}

void program_inspect_child(const char *program, bool is_preloaded) {
    struct inspection found = inspect(program);
    const char *objection = found.objection;
    if (!objection && !is_preloaded && !found.built_in)
        objection = "LD_PRELOAD or CGC_MODE was taken out of its environment";
    /* A program that is started by its descriptor comes as a link in /proc. */
    char *real = starts_with(program, "/proc/") ? realpath(program, NULL) : NULL;
    if (objection)
        complain("%s is not checked for leaks: %s", real ? real : program, objection);
    free(real);
    inspection_close(&found);
}
