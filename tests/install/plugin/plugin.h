/* What the plugin offers its host. */
#ifndef INSTALL_PLUGIN_H
#define INSTALL_PLUGIN_H

#include <stdbool.h>

struct plugin {
    /* A collected block. */
    void *(*make)(void);
    /* Whether such a block survives cycles that reclaim its twins. */
    bool (*survives)(void *(*find)(void));
    /* Frees a block from the host's malloc, and returns one from its own. */
    void *(*exchange)(void *block);
};

#endif
