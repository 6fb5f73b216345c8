/* The shape of a program's own free lists: an array with one list for each size in granules. */
#ifndef GC_TINY_FL_H
#define GC_TINY_FL_H

#define GC_GRANULE_BYTES 16
#define GC_GRANULE_WORDS 2
#define GC_WORDS_TO_GRANULES(words) ((words) / GC_GRANULE_WORDS)
#define GC_RAW_BYTES_FROM_INDEX(index) ((index)*GC_GRANULE_BYTES)

#ifndef GC_TINY_FREELISTS
#define GC_TINY_FREELISTS 25
#endif

#endif
