/* Reads the parts of a mapping that the process has written, and nothing that could fault. */
#ifndef CGC_OS_PAGEMAP_H
#define CGC_OS_PAGEMAP_H

#include "os/maps.h"

/* The descriptors are opened on first use. They must not outlive a stop of the world: the program
   could close them, or a child inherit them. */
struct page_reader {
    int pagemap, memory;
};

/* A shared mapping up to this size is cheap enough to read whole. */
#define MODEST_SHARED_SIZE MEGABYTES(64)

#define PAGE_READER_CLOSED ((struct page_reader){-2, -2})

/* Visits the written parts of [start, end), which lies in `mapping`. Where reading in place is not
   safe the visitor gets a copy, which lasts until it returns. False if some could not be read. */
bool page_reader_visit(struct page_reader *reader, const struct mapping *mapping, uintptr_t start,
                       uintptr_t end, range_visitor *visit, void *context);
/* The pagemap descriptor; negative if it cannot be opened. */
int page_reader_pagemap(struct page_reader *reader);
/* For a visitor: where the word at `address` really is, which differs if it was given a copy. */
uintptr_t page_reader_origin(uintptr_t address);
void page_reader_close(struct page_reader *reader);

#endif
