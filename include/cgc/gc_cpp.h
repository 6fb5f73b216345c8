/* Lets source that includes <gc_cpp.h> find the Boehm-compatible C++ classes. */
#include "gc/gc_cpp.h"
