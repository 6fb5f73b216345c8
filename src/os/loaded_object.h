/* Facts about a loaded executable or library, read from memory without opening a descriptor. */
#ifndef CGC_OS_LOADED_OBJECT_H
#define CGC_OS_LOADED_OBJECT_H

#include <dlfcn.h>

#include "base/basics.h"

bool is_in_executable(uintptr_t address);
bool are_in_one_object(uintptr_t one, uintptr_t other);
/* The loader's name for the object at `address`, or NULL unless the one at `other` came first. */
const char *name_if_loaded_after(uintptr_t address, uintptr_t other);

/* Its file's absolute path, or the loader's name for it if /proc does not tell. */
void loaded_object_path(const struct dl_find_object *object, char *path, size_t capacity);
/* Copies the start of its GNU build id and returns the number of bytes, 0 if it has none. */
size_t loaded_object_build_id(const struct dl_find_object *object, uint8_t *id, size_t capacity);

#endif
