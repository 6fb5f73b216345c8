/* C++'s `new` and `delete`. Ours serve a call from the thread's cache, and pass any other on to the
   definition that the program would have had without us. So the C++ runtime still calls the
   new-handler and throws, and replacements still get every call. Only an allocator that has lost
   `malloc` to us is passed over, since its blocks would be neither checked nor seen as roots. */
#include <dlfcn.h>
#include <malloc.h>
#include <stdlib.h>
#include <string.h>

#include "alloc/stacks.h"
#include "api/guest.h"
#include "base/log.h"
#include "base/text.h"
#include "collect/allocate.h"
#include "os/symbols.h"

typedef void *operator_function(uintptr_t first, uintptr_t second, uintptr_t third);

enum operator_id {
#define OPERATOR(action, symbol, version) ID##symbol,
#include "api/operators.def"
#undef OPERATOR
    OPERATOR_COUNT
};

static const char names[OPERATOR_COUNT][40] = {
#define OPERATOR(action, symbol, version) #symbol,
#include "api/operators.def"
#undef OPERATOR
};

static struct {
    bool is_plain; /* malloc is ours, and the program replaces no operator */
    bool are_found;
    const struct link_map *last_at_start;
    operator_function *next[OPERATOR_COUNT]; /* NULL in a C program */
} operators;

/* A library that is loaded later may be unloaded too, and its operators are not the program's. */
__attribute__((constructor(101))) static void note_start_up_libraries(void) {
    for (const struct link_map *library = _r_debug.r_map; library; library = library->l_next)
        operators.last_at_start = library;
}

static bool is_runtime(const struct link_map *library) {
    const char *name = basename(library->l_name);
    return starts_with(name, "libstdc++") || starts_with(name, "libc++");
}

/* Ours are not found, having no default version. */
static operator_function *definition_in(const struct link_map *library, enum operator_id id) {
    const ElfW(Sym) *symbol = symbol_in(library, names[id]);
    return symbol ? (operator_function *)(library->l_addr + symbol->st_value) : NULL;
}

/* False if the program replaces the operator. */
static bool find_at_start(enum operator_id id) {
    bool is_after_us = false, is_replaced = false;
    for (const struct link_map *library = _r_debug.r_map; library; library = library->l_next) {
        operator_function *definition = definition_in(library, id);
        is_replaced |= !is_after_us && (definition || symbol_in(library, "malloc")) &&
                       library->l_ld != _DYNAMIC;
        if (is_after_us && definition && !symbol_in(library, "malloc")) {
            STORE_RELAXED(operators.next[id], definition);
            return !is_replaced && is_runtime(library);
        }
        is_after_us |= library->l_ld == _DYNAMIC;
        if (library == operators.last_at_start)
            break;
    }
    return !is_replaced;
}

static operator_function *next_definition(enum operator_id id) {
    if (UNLIKELY(!LOAD_ACQUIRE(operators.are_found)) && !is_guest) {
        bool is_plain = true;
        for (enum operator_id each = 0; each < OPERATOR_COUNT; each++)
            is_plain &= find_at_start(each);
        STORE_RELAXED(operators.is_plain, is_plain);
        STORE_RELEASE(operators.are_found, true);
    }
    /* This searches the plugin's libraries too, and keeps the one that it finds loaded. */
    if (UNLIKELY(is_guest) && !LOAD_RELAXED(operators.next[id]))
        STORE_RELAXED(operators.next[id], (operator_function *)dlsym(RTLD_DEFAULT, names[id]));
    return LOAD_RELAXED(operators.next[id]);
}

struct search {
    enum operator_id id;
    operator_function *found;
};

/* Called once, for the loader's lock on its list. */
static int search_every_library(struct dl_phdr_info *info, size_t size, void *context) {
    (void)info, (void)size;
    struct search *search = context;
    for (const struct link_map *library = _r_debug.r_map; library; library = library->l_next) {
        operator_function *definition = definition_in(library, search->id);
        if (definition && !symbol_in(library, "malloc") && (!search->found || is_runtime(library)))
            search->found = definition;
    }
    return 1;
}

/* Memory is out in C++ code that a C program has loaded. */
static NEVER_INLINE operator_function *late_definition(enum operator_id id) {
    struct search search = {id, NULL};
    dl_iterate_phdr(search_every_library, &search);
    if (!search.found && !strstr(names[id], "nothrow"))
        log_fatal("operator new: out of memory, and no C++ runtime to throw std::bad_alloc");
    return search.found;
}

static NEVER_INLINE void *make_slowly(uintptr_t size, uintptr_t second, uintptr_t third,
                                      enum operator_id id, size_t alignment) {
    operator_function *next = next_definition(id);
    if (next)
        return next(size, second, third);
    void *block = memalign(alignment, size);
    next = block ? NULL : late_definition(id);
    return next ? next(size, second, third) : block;
}

static NEVER_INLINE void *unmake_slowly(uintptr_t pointer, uintptr_t second, uintptr_t third,
                                        enum operator_id id) {
    operator_function *next = next_definition(id);
    return (next ? next : (operator_function *)(void (*)(void))free)(pointer, second, third);
}

static ALWAYS_INLINE void *make(uintptr_t size, uintptr_t second, uintptr_t third,
                                enum operator_id id) {
    void *block = LIKELY(LOAD_RELAXED(operators.is_plain)) ? cached_block(size) : NULL;
    return LIKELY(block) ? block : make_slowly(size, second, third, id, GRANULE);
}

static ALWAYS_INLINE void *make_aligned(uintptr_t size, uintptr_t alignment, uintptr_t third,
                                        enum operator_id id) {
    void *block = LIKELY(LOAD_RELAXED(operators.is_plain))
                      ? cached_block(aligned_size(size, alignment))
                      : NULL;
    return LIKELY(block) ? block : make_slowly(size, alignment, third, id, alignment);
}

static ALWAYS_INLINE void *unmake(uintptr_t pointer, uintptr_t second, uintptr_t third,
                                  enum operator_id id) {
    if (LIKELY(LOAD_RELAXED(operators.is_plain)) && LIKELY(cache_free(fast_cache, (void *)pointer)))
        return NULL;
    return unmake_slowly(pointer, second, third, id);
}

/* With no default version, a symbol is there for the loader and not for the linker, which must
   still bring in the C++ runtime's. A reference with no version takes only the first one. */
#define EXPORT_AS(symbol, version) __asm__(".symver operator" #symbol ", " #symbol "@" version);
#define FIRST_VERSION(symbol) EXPORT_AS(symbol, "GLIBCXX_3.4")
#define SIZED_VERSION(symbol) FIRST_VERSION(symbol) EXPORT_AS(symbol, "CXXABI_1.3.9")
#define ALIGNED_VERSION(symbol) FIRST_VERSION(symbol) EXPORT_AS(symbol, "CXXABI_1.3.11")

#define OPERATOR(action, symbol, version)                                                     \
    EXPORT operator_function operator##symbol;                                                \
    LINE_ALIGNED void *operator##symbol(uintptr_t first, uintptr_t second, uintptr_t third) { \
        return action(first, second, third, ID##symbol);                                      \
    }                                                                                         \
    version(symbol)
#include "api/operators.def"
