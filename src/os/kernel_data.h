/* Data that the program has handed to the kernel and will get back: epoll data, timer values,
   eventfd counts, and whatever waits in its pipes and local sockets. */
#ifndef CGC_OS_KERNEL_DATA_H
#define CGC_OS_KERNEL_DATA_H

#include "base/basics.h"

enum kernel_data_result {
    KERNEL_DATA_COMPLETE,
    KERNEL_DATA_WITHHELD, /* all but what the kernel does not show, such as a message queue */
    KERNEL_DATA_IO_URING, /* all but some that can never be read */
    KERNEL_DATA_FAILED,   /* a call failed, so that any of it may be missing */
};

/* Visits copies, which last for the call and in which a word may start at any byte. It takes
   nothing out of any queue. The world must be stopped. */
enum kernel_data_result kernel_data_visit(range_visitor *visit, void *context);

#endif
