/* Lets source that includes <gc.h> find the Boehm-compatible interface. */
#include "gc/gc.h"
