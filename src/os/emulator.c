/* Recognises qemu-user, always by two signs: a mistake could hide a thread's roots. */
#include "os/emulator.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "os/proc.h"
#include "os/zone.h"

enum { PATH_BYTES = 256 };

/* Empty on failure. */
static void read_link(const char *link, char *path) {
    ssize_t length = readlink(link, path, PATH_BYTES - 1);
    path[length > 0 ? length : 0] = '\0';
}

/* It answers for /proc/self itself, or fails to after chdir, and passes /proc/thread-self on to the
 kernel. */
static NEVER_INLINE bool has_two_executables(void) {
    char kernels[PATH_BYTES], programs[PATH_BYTES];
    int saved_errno = errno;
    read_link("/proc/thread-self/exe", kernels);
    read_link("/proc/self/exe", programs);
    errno = saved_errno;
    return strstr(kernels, "/qemu-") && strcmp(kernels, programs) != 0;
}

bool is_emulated(void) {
    static enum { UNKNOWN, NO, YES } answer;
    if (LOAD_RELAXED(answer) == UNKNOWN)
        STORE_RELAXED(answer, has_two_executables() ? YES : NO);
    return LOAD_RELAXED(answer) == YES;
}

static bool take_first_added(void *first, int thread) {
    *(pid_t *)first = thread;
    return thread == getpid();
}

/* It is started before the program, also in the child of a fork, and blocks every signal. */
bool is_emulators_thread(pid_t thread) {
    pid_t first = 0;
    if (is_emulated())
        proc_list("/proc/self/task", take_first_added, &first);
    if (thread != first || thread == getpid())
        return false;
    struct meta_array text = {0};
    const char *field =
        proc_read_thread(thread, "status", &text) ? strstr(text.items, "SigBlk:") : NULL;
    uint64_t blocked = field ? strtoull(field + strlen("SigBlk:"), NULL, 16) : 0;
    meta_array_free(&text, 1);
    enum { FIRST_FREE_REAL_TIME_SIGNAL = 34 };
    return !~(blocked | low_bits(FIRST_FREE_REAL_TIME_SIGNAL - 1));
}

/* If so, the kernel has the page that this function is using. */
bool emulator_shares_addresses(void) {
    enum { PRESENT = 63 };
    uint64_t entry = 0;
    int pagemap = proc_open("/proc/thread-self/pagemap");
    syscall(SYS_pread64, pagemap, &entry, sizeof entry,
            (uintptr_t)&entry / system_page_size() * sizeof entry);
    proc_close(pagemap);
    return entry >> PRESENT;
}
