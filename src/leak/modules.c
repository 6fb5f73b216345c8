/* Keeps the list of modules. It asks the loader only through _dl_find_object, which takes no lock
   and so is safe inside malloc, in a signal handler and after fork. */
#include "leak/modules.h"

#include "leak/buffer.h"
#include "os/loaded_object.h"
#include "os/meta.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <string.h>

struct loaded_module {
    uintptr_t start, end;
    uint32_t module;
};

static struct {
    struct buffer known;  /* struct module, by number */
    struct buffer loaded; /* struct loaded_module */
} modules;

static uint32_t identify(const struct dl_find_object *object) {
    static char path[PATH_MAX];
    struct snapshot_module identity = {0};
    loaded_object_path(object, path, sizeof path);
    identity.build_id_size =
        loaded_object_build_id(object, identity.build_id, sizeof identity.build_id);

    for (uint32_t id = 1; id <= modules_count(); id++) {
        const struct module *module = modules_get(id);
        if (memcmp(module->identity.build_id, identity.build_id, sizeof identity.build_id) == 0 &&
            strcmp(module->path, path) == 0)
            return id;
    }
    if (modules_count() == SNAPSHOT_MAX_MODULE)
        return 0;
    char *copy = meta_copy_text(path);
    if (!copy)
        return 0;
    identity.id = modules_count() + 1;
    struct module module = {identity, copy};
    return buffer_append(&modules.known, &module, sizeof module) ? identity.id : 0;
}

static uint32_t module_of(const struct dl_find_object *object) {
    struct loaded_module mapping = {(uintptr_t)object->dlfo_map_start,
                                    (uintptr_t)object->dlfo_map_end, 0};
    const struct loaded_module *loaded = modules.loaded.data;
    for (size_t i = 0; i < BUFFER_COUNT(modules.loaded, *loaded); i++)
        if (loaded[i].start == mapping.start)
            return loaded[i].module;
    mapping.module = identify(object);
    return buffer_append(&modules.loaded, &mapping, sizeof mapping) ? mapping.module : 0;
}

snapshot_place modules_place_of(uintptr_t address) {
    struct dl_find_object object;
    if (_dl_find_object((void *)address, &object) != 0)
        return 0;
    uint32_t module = module_of(&object);
    return snapshot_place_in(module, module ? address - object.dlfo_link_map->l_addr : address);
}

void modules_drop_unloaded(void (*forget)(uintptr_t start, uintptr_t end)) {
    struct loaded_module *loaded = modules.loaded.data;
    for (size_t i = BUFFER_COUNT(modules.loaded, *loaded); i-- > 0;) {
        struct dl_find_object object;
        if (_dl_find_object((void *)loaded[i].start, &object) == 0)
            continue;
        forget(loaded[i].start, loaded[i].end);
        modules.loaded.size -= sizeof *loaded;
        loaded[i] = loaded[BUFFER_COUNT(modules.loaded, *loaded)];
    }
}

uint32_t modules_count(void) {
    return BUFFER_COUNT(modules.known, struct module);
}

const struct module *modules_get(uint32_t id) {
    return (const struct module *)modules.known.data + id - 1;
}
