/* Layouts as the allocation calls need them. */
#ifndef CGC_API_LAYOUTS_H
#define CGC_API_LAYOUTS_H

#include <errno.h>

#include "base/log.h"
#include "collect/layout.h"

/* Says what is wrong with a call's arguments, and is its result. */
#define REFUSE(...) (log_message(__VA_ARGS__), errno = EINVAL, NULL)

/* The kind for the layout's objects of a size class, where 0 is the class of large ones. If it is
   layouts.labelled_kind, the layout has its label. 0 when memory is out. */
unsigned layout_kind(const struct cgc_layout *layout, size_t size_class);

#endif
