/* Each hider shows itself by the name of a mapping. */
#include "collect/hiders.h"

#include <string.h>

static const struct {
    const char *in_name, *reason;
} hiders[] = {
    {"anon_inode:[io_uring]", IO_URING_HIDES},
    {"/[aio]", "kernel AIO is in use"},
    {"/libfontconfig.so", "fontconfig holds offsets in place of pointers"},
    {"/_ctypes.", "Python's ctypes holds addresses as integers"},
    {"/_cffi_backend.", "Python's cffi holds addresses as integers"},
};

const char *hider_among(const struct maps *maps) {
    FOR_EACH_MAPPING(mapping, maps) {
        for (size_t i = 0; *mapping->name && i < LENGTH_OF(hiders); i++)
            if (strstr(mapping->name, hiders[i].in_name))
                return hiders[i].reason;
    }
    return NULL;
}
