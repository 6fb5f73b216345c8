/* Wrappers of the libc calls that a stop can break. Each only announces its call, so that the
   stop handler can see it through, and passes it on unchanged. */
#include "api/wrapper.h"

#include <poll.h>
#include <semaphore.h>
#include <signal.h>
#include <stdarg.h>
#include <sys/select.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <unistd.h>

#include "api/blocking_calls.def"

WRAPPER(long, syscall, (long number, ...)) {
    long arguments[6];
    va_list list;
    va_start(list, number);
    for (size_t i = 0; i < LENGTH_OF(arguments); i++)
        arguments[i] = va_arg(list, long);
    va_end(list);
    ANNOUNCE(number, arguments[0]);
    return NEXT(syscall)(number, arguments[0], arguments[1], arguments[2], arguments[3],
                         arguments[4], arguments[5]);
}
