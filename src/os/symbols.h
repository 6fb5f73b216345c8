/* Looks up the symbols of libraries that were loaded at start-up. Unlike dlsym it takes no lock and
   leaves dlerror alone, so it can wait until a symbol is needed, even in a signal handler. */
#ifndef CGC_OS_SYMBOLS_H
#define CGC_OS_SYMBOLS_H

#include <link.h>

/* The library's own definition of a function, in its default version; or NULL. */
ElfW(Sym) * symbol_in(const struct link_map *library, const char *name);
/* What dlsym gives for RTLD_NEXT. */
void *symbol_next(const char *name);

#endif
