/* The release of Boehm's collector whose interface these headers provide. */
#ifndef CGC_GC_VERSION_H
#define CGC_GC_VERSION_H

#define GC_VERSION_MAJOR 8
#define GC_VERSION_MINOR 2
#define GC_VERSION_MICRO 2

#endif
