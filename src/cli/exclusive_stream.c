/* A stdio stream over a locked descriptor. */
#include "cli/exclusive_stream.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

struct target {
    int descriptor;
    int error;
};

/* A record lock belongs to the process; flock's belongs to the open file, which relatives share.
   It covers one far byte, so that a program's lock on a part of its own log is not in the way. */
static void set_lock(int descriptor, short type) {
    struct flock lock = {.l_type = type, .l_whence = SEEK_SET, .l_start = 1L << 62, .l_len = 1};
    struct flock holder = lock;
    bool program_holds_it = type == F_WRLCK && fcntl(descriptor, F_GETLK, &holder) == 0 &&
                            holder.l_type != F_UNLCK && holder.l_start != lock.l_start;
    if (!program_holds_it) /* it waits for this report, so waiting for it would never end */
        fcntl(descriptor, F_SETLKW, &lock);
}

static ssize_t write_target(void *cookie, const char *data, size_t size) {
    struct target *target = cookie;
    for (size_t done = 0; done < size && !target->error;) {
        ssize_t count = write(target->descriptor, data + done, size - done);
        if (count >= 0)
            done += (size_t)count;
        else if (errno == EAGAIN) /* event loops leave their streams non-blocking */
            poll(&(struct pollfd){.fd = target->descriptor, .events = POLLOUT}, 1, -1);
        else
            target->error = errno;
    }
    return (ssize_t)size;
}

static int close_target(void *cookie) {
    struct target *target = cookie;
    set_lock(target->descriptor, F_UNLCK);
    int error = target->error;
    free(target);
    errno = error;
    return error ? EOF : 0;
}

FILE *open_exclusive_stream(int descriptor) {
    struct target *target = zeroed_array(1, sizeof *target);
    target->descriptor = descriptor;
    set_lock(descriptor, F_WRLCK);
    cookie_io_functions_t functions = {.write = write_target, .close = close_target};
    return allocated(fopencookie(target, "w", functions));
}

bool close_exclusive_stream(FILE *stream) {
    return fclose(stream) == 0;
}
