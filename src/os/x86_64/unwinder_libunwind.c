/* One step with libunwind. It gets an address space of its own, because its local one takes the
   loader's lock and checks each read by writing to a pipe that the program may close or reuse. */
#include "os/x86_64/unwinder.h"

#include <stddef.h>

#ifdef HAVE_LIBUNWIND_H

#include <dlfcn.h>
#include <libunwind.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/single_threaded.h>

#define QUOTED(name) #name
#define SYMBOL_NAME(name) QUOTED(name)

static struct {
    __typeof__(unw_create_addr_space) *create_space;
    __typeof__(unw_init_remote) *start;
    __typeof__(unw_step) *step;
    __typeof__(unw_get_reg) *get_register;
    int (*search_table)(unw_addr_space_t, unw_word_t, unw_dyn_info_t *, unw_proc_info_t *, int,
                        void *);
    unw_addr_space_t space;
} library;

struct question {
    struct frame frame;
    uintptr_t others;
};

/* The start of .eh_frame_hdr in the one encoding that linkers write; the sorted table follows. */
struct table_header {
    uint8_t encoding[4];
    int32_t frames;
    uint32_t entries;
};

/* Any error but "no information", on which libunwind would guess. */
enum { REFUSED = -UNW_EINVAL };

static int find_function(unw_addr_space_t space, unw_word_t ip, unw_proc_info_t *function,
                         int need_rules, void *argument) {
    static const uint8_t usual_encoding[] = {1, 0x1b, 0x03, 0x3b};
    struct dl_find_object object;
    if (_dl_find_object((void *)ip, &object) != 0)
        return REFUSED;
    const struct table_header *header = object.dlfo_eh_frame;
    if (!header || memcmp(header->encoding, usual_encoding, sizeof usual_encoding) != 0)
        return REFUSED;
    unw_dyn_info_t table = {
        .start_ip = (unw_word_t)object.dlfo_map_start,
        .end_ip = (unw_word_t)object.dlfo_map_end,
        .format = UNW_INFO_FORMAT_REMOTE_TABLE,
        .u.rti = {.segbase = (unw_word_t)header,
                  .table_data = (unw_word_t)(header + 1),
                  .table_len = header->entries},
    };
    return library.search_table(space, ip, &table, function, need_rules, argument) ? REFUSED : 0;
}

static void forget_function(unw_addr_space_t space, unw_proc_info_t *function, void *argument) {
    (void)space, (void)function, (void)argument;
}

static int find_no_generated_code(unw_addr_space_t space, unw_word_t *list, void *argument) {
    (void)space, (void)argument;
    *list = 0;
    return -UNW_ENOINFO;
}

static int read_memory(unw_addr_space_t space, unw_word_t address, unw_word_t *value, int write,
                       void *argument) {
    (void)space, (void)write, (void)argument;
    memcpy(value, (const void *)address, sizeof *value);
    return 0;
}

static int read_register(unw_addr_space_t space, unw_regnum_t number, unw_word_t *value, int write,
                         void *argument) {
    (void)space, (void)write;
    const struct question *question = argument;
    switch (number) {
    case UNW_X86_64_RIP: /* libunwind takes a first frame to be running, not waiting */
        *value = question->frame.ip - 1;
        break;
    case UNW_X86_64_RSP:
        *value = question->frame.sp;
        break;
    case UNW_X86_64_RBP:
        *value = question->frame.bp;
        break;
    default:
        *value = question->others;
    }
    return 0;
}

static bool libunwind_step(struct frame *frame, uintptr_t others) {
    static unw_cursor_t cursor; /* too large for a coroutine's stack */
    struct question question = {*frame, others};
    if (library.start(&cursor, library.space, &question) != 0 || library.step(&cursor) < 0)
        return false;
    library.get_register(&cursor, UNW_X86_64_RIP, &frame->ip);
    library.get_register(&cursor, UNW_X86_64_RSP, &frame->sp);
    library.get_register(&cursor, UNW_X86_64_RBP, &frame->bp);
    return true;
}

/* libunwind opens its pipe on first use, and does without if no descriptor is to be had. */
static bool start_without_pipe(void) {
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) != 0 ||
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){0, limit.rlim_max}) != 0)
        return false;
    libunwind_step(&(struct frame){0}, 0);
    setrlimit(RLIMIT_NOFILE, &limit);
    return true;
}

unwinder_step *libunwind_load(void) {
    if (!__libc_single_threaded) /* another thread could run into the lowered limit */
        return NULL;
    void *handle = dlopen("libunwind-x86_64.so.8", RTLD_NOW | RTLD_LOCAL);
    if (handle) {
        library.create_space = dlsym(handle, SYMBOL_NAME(unw_create_addr_space));
        library.start = dlsym(handle, SYMBOL_NAME(unw_init_remote));
        library.step = dlsym(handle, SYMBOL_NAME(unw_step));
        library.get_register = dlsym(handle, SYMBOL_NAME(unw_get_reg));
        library.search_table = dlsym(handle, SYMBOL_NAME(UNW_OBJ(dwarf_search_unwind_table)));
    }
    if (!library.search_table) {
        while (dlerror()) /* the program must not find our error; the second call frees it */
            continue;
        return NULL;
    }
    unw_accessors_t accessors = {.find_proc_info = find_function,
                                 .put_unwind_info = forget_function,
                                 .get_dyn_info_list_addr = find_no_generated_code,
                                 .access_mem = read_memory,
                                 .access_reg = read_register};
    library.space = library.create_space(&accessors, 0);
    return library.space && start_without_pipe() ? libunwind_step : NULL;
}

#else

unwinder_step *libunwind_load(void) {
    return NULL;
}

#endif
