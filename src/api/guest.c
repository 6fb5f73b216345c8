/* Notices that the library was loaded after libc, and then leaves malloc to glibc. */
#include "api/guest.h"

#include <dlfcn.h>
#include <gnu/libc-version.h>

#include "base/log.h"
#include "base/options.h"
#include "collect/runtime.h"
#include "os/loaded_object.h"

bool is_guest;

static struct {
    void *(*calloc)(size_t count, size_t size);
    void *(*memalign)(size_t alignment, size_t size);
} glibc;

void *guest_allocate(size_t size, size_t alignment, bool zeroed) {
    return zeroed ? glibc.calloc(1, size) : glibc.memalign(alignment, size);
}

__attribute__((constructor(101))) static void notice_being_a_guest(void) {
    const char *name =
        name_if_loaded_after((uintptr_t)&is_guest, (uintptr_t)gnu_get_libc_version());
    if (!name)
        return;
    /* A signal handler, thread destructors and marker threads outlive any dlclose. */
    dlopen(name, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
    glibc.calloc = dlsym(RTLD_NEXT, "__libc_calloc");
    glibc.memalign = dlsym(RTLD_NEXT, "__libc_memalign");
    is_guest = glibc.calloc && glibc.memalign;

    runtime_start();
    if (options.mode == MODE_LEAKS || options.mode == MODE_PROTECT) {
        log_message("ignoring CGC_MODE in %s: it was loaded too late to replace malloc", name);
        options.mode = MODE_MANUAL;
        options.diagnose = false;
    }
}
