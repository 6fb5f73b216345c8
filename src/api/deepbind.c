/* A library loaded with RTLD_DEEPBIND finds libc's allocator before ours, and would hand our
   blocks to libc's free. So before the first such load, libc's own symbols are pointed at ours. */
#include <dlfcn.h>
#include <gnu/lib-names.h>
#include <link.h>
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>

#include "api/wrapper.h"
#include "os/zone.h"

/* Not malloc_usable_size, which we still need for the blocks that are glibc's. */
static const char *const allocator_names[] = {
    "malloc",        "calloc",   "realloc", "reallocarray", "free",           "free_sized",
    "aligned_alloc", "memalign", "valloc",  "pvalloc",      "posix_memalign", "free_aligned_sized"};

static void redirect(ElfW(Sym) * symbol, ElfW(Addr) value) {
    uintptr_t page_bytes = system_page_size();
    void *page = (void *)((uintptr_t)&symbol->st_value & -page_bytes);
    if (mprotect(page, page_bytes, PROT_READ | PROT_WRITE))
        return;
    symbol->st_value = value;
    mprotect(page, page_bytes, PROT_READ);
}

static ElfW(Addr) dynamic_entry(const struct link_map *library, ElfW(Sxword) tag) {
    for (const ElfW(Dyn) *entry = library->l_ld; entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == tag)
            return entry->d_un.d_ptr;
    return 0;
}

static void redirect_allocator_of_libc(void) {
    struct link_map *libc;
    dlinfo(next_calls()->dlopen(LIBC_SO, RTLD_LAZY | RTLD_NOLOAD), RTLD_DI_LINKMAP, &libc);
    /* The linker puts the names right after the symbols. */
    const char *names = (const char *)dynamic_entry(libc, DT_STRTAB);
    ElfW(Sym) *symbol = (ElfW(Sym) *)dynamic_entry(libc, DT_SYMTAB);
    for (; (const char *)(symbol + 1) <= names; symbol++)
        for (size_t i = 0; i < sizeof allocator_names / sizeof *allocator_names; i++)
            if (strcmp(names + symbol->st_name, allocator_names[i]) == 0)
                redirect(symbol,
                         (ElfW(Addr))dlsym(RTLD_DEFAULT, allocator_names[i]) - libc->l_addr);
}

/* dlopen searches by its return address, so this must jump to it, however it is compiled. */
__attribute__((optimize("O2"))) EXPORT void *dlopen(const char *path, int flags) {
    static pthread_once_t redirected = PTHREAD_ONCE_INIT;
    if (flags & RTLD_DEEPBIND)
        pthread_once(&redirected, redirect_allocator_of_libc);
    return next_calls()->dlopen(path, flags);
}
