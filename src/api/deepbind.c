/* A library loaded with RTLD_DEEPBIND finds libc's allocator before ours, and would hand our
   blocks to libc's free. So before the first such load, libc's own symbols are pointed at ours. */
#include <dlfcn.h>
#include <gnu/lib-names.h>
#include <pthread.h>
#include <sys/mman.h>

#include "api/wrapper.h"
#include "os/symbols.h"
#include "os/zone.h"

/* Not malloc_usable_size, which we still need for the blocks that are glibc's. */
static const char *const allocator_names[] = {
    "malloc",        "calloc",   "realloc", "reallocarray", "free",           "free_sized",
    "aligned_alloc", "memalign", "valloc",  "pvalloc",      "posix_memalign", "free_aligned_sized"};

/* Those of its first segment, which on some processors holds its code too. */
static int rights_of_symbols(const struct link_map *library) {
    const ElfW(Ehdr) *header = (const void *)library->l_addr;
    const ElfW(Phdr) *segment = (const void *)(library->l_addr + header->e_phoff);
    while (segment->p_type != PT_LOAD)
        segment++;
    return PROT_READ | (segment->p_flags & PF_X ? PROT_EXEC : 0);
}

static void redirect(ElfW(Sym) * symbol, ElfW(Addr) value, int rights) {
    uintptr_t page_bytes = system_page_size();
    void *page = (void *)((uintptr_t)&symbol->st_value & -page_bytes);
    if (mprotect(page, page_bytes, rights | PROT_WRITE))
        return;
    symbol->st_value = value;
    mprotect(page, page_bytes, rights);
}

static void redirect_allocator_of_libc(void) {
    struct link_map *libc;
    dlinfo(dlopen(LIBC_SO, RTLD_LAZY | RTLD_NOLOAD), RTLD_DI_LINKMAP, &libc);
    for (size_t i = 0; i < LENGTH_OF(allocator_names); i++) {
        ElfW(Sym) *symbol = symbol_in(libc, allocator_names[i]);
        if (symbol)
            redirect(symbol, (ElfW(Addr))dlsym(RTLD_DEFAULT, allocator_names[i]) - libc->l_addr,
                     rights_of_symbols(libc));
    }
}

/* dlopen searches by its return address, so this must jump to it; see src/link.am. */
WRAPPER(void *, dlopen, (const char *path, int flags)) {
    static pthread_once_t redirected = PTHREAD_ONCE_INIT;
    if (flags & RTLD_DEEPBIND)
        pthread_once(&redirected, redirect_allocator_of_libc);
    return NEXT(dlopen)(path, flags);
}
