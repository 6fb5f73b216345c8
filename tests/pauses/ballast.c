/* The far end is made last, so that it is also late in the order of addresses. */
#include "pauses/ballast.h"

#include <cgc/gc/gc.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

static void *volatile first_link;

NOINLINE hidden_pointer add_ballast(void *(*allocate)(size_t), size_t links, size_t size) {
    void **last = memset(allocate(sizeof *last), 0, sizeof *last);
    for (first_link = last; links--;) {
        void **link = allocate(sizeof *link);
        *link = first_link;
        first_link = link;
    }
    return hide(*last = memset(allocate(size), 0, size));
}

bool twin_is_kept(hidden_pointer twin) {
    return is_allocated(twin) && GC_size(reveal(twin)) - TWIN_SIZE < TWIN_SIZE / 8;
}

void require_tracking(void) {
    GC_enable_incremental();
    if (!GC_is_incremental_mode())
        check_skip("the kernel does not track writes here");
}

void filter_userfaultfd(unsigned verdict) {
    struct sock_filter filter[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_userfaultfd, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, verdict),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog program = {sizeof filter / sizeof *filter, filter};
    /* Where no filter can be set, as under emulation, the call is missing anyway. */
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0)
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program);
}
