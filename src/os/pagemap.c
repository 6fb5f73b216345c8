/* Finds written pages in the best way that the kernel allows: the PAGEMAP_SCAN request (Linux 6.7),
   the pagemap file, or mincore, which is all that is left after setuid. */
#include "os/pagemap.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/sysinfo.h>
#include <sys/uio.h>
#include <unistd.h>

#include "os/page_scan.h"
#include "os/proc.h"
#include "os/zone.h"

/* Bits of an entry in the pagemap file. */
enum { ENTRY_GUARD = 58, ENTRY_FILE = 61, ENTRY_SWAPPED = 62 /* and 63, present */ };

enum { BATCH_BYTES = 32768, COPY_BYTES = 65536, COPY_OVERLAP = 8, UNOPENED = -2 };

struct walk {
    struct page_reader *reader;
    const struct mapping *mapping;
    struct range wanted, pending;
    size_t page_size;
    range_visitor *visit;
    void *context;
    bool copies, complete;
};

/* Only one thread reads at a time, and its stack may be small. */
static struct scratch {
    uint64_t batch[BATCH_BYTES / sizeof(uint64_t)];
    char copy[COPY_BYTES + COPY_OVERLAP];
    uintptr_t copied_from;
} * scratch;

static long copy_readable(uintptr_t start, size_t size) {
    struct iovec to = {scratch->copy, size}, from = {(void *)start, size};
    long got = process_vm_readv(gettid(), &to, 1, &from, 1, 0);
    return got < 0 && errno == EFAULT ? 0 : got;
}

/* No thread runs that could notice. */
static long copy_by_unprotecting(const struct mapping *mapping, uintptr_t start, size_t size) {
    void *whole = (void *)mapping->start;
    int rights = (mapping->writable ? PROT_WRITE : 0) | (mapping->executable ? PROT_EXEC : 0);
    if (mprotect(whole, mapping->end - mapping->start, rights | PROT_READ) != 0)
        return -1;
    long got = copy_readable(start, size);
    mprotect(whole, mapping->end - mapping->start, rights);
    return got;
}

static long copy_out(struct walk *walk, uintptr_t start, size_t size) {
    scratch->copied_from = start;
    long got = walk->mapping->readable ? copy_readable(start, size) : -1;
    if (got >= 0)
        return got;
    if (walk->reader->memory == UNOPENED)
        walk->reader->memory = proc_open("/proc/thread-self/mem");
    got = syscall(SYS_pread64, walk->reader->memory, scratch->copy, size, start);
    if (got < 0 && !walk->mapping->readable)
        return copy_by_unprotecting(walk->mapping, start, size);
    return got < 0 && errno == EIO ? 0 : got;
}

/* A page that a readable mapping refuses is one that the program cannot read either. */
static void visit_copy(struct walk *walk, uintptr_t start, uintptr_t end) {
    while (start < end && walk->complete) {
        long got = copy_out(walk, start, min_size(end - start, sizeof scratch->copy));
        walk->complete = got >= 0;
        if (got > 0)
            walk->visit(walk->context, (uintptr_t)scratch->copy, (uintptr_t)scratch->copy + got);
        if (got > 0)
            start += min_size((size_t)got, COPY_BYTES);
        else
            start = align_down(start, walk->page_size) + walk->page_size;
    }
}

static void deliver(struct walk *walk, struct range pages, bool copies) {
    uintptr_t start = max_size(pages.start, walk->wanted.start);
    uintptr_t end = min_size(pages.end, walk->wanted.end);
    if (start < end && copies)
        visit_copy(walk, start, end);
    else if (start < end)
        walk->visit(walk->context, start, end);
}

static void flush(struct walk *walk) {
    deliver(walk, walk->pending, walk->copies);
    walk->pending.start = walk->pending.end;
}

static void add_pages(struct walk *walk, uintptr_t start, uintptr_t end) {
    if (start != walk->pending.end) {
        flush(walk);
        walk->pending.start = start;
    }
    walk->pending.end = end;
}

/* Each of these three returns how far it got. */

static uintptr_t find_by_scan(struct walk *walk, uintptr_t start, uintptr_t end) {
    const struct scan_result *found = (const struct scan_result *)scratch->batch;
    /* Asking about files makes the kernel look at each page's record. */
    uint64_t unwritten = IS_ZERO_PAGE | (walk->mapping->has_file ? IS_FILE : 0);
    while (start < end) {
        struct scan_request request = {.size = sizeof request,
                                       .start = start,
                                       .end = end,
                                       .found = (uintptr_t)found,
                                       .found_capacity = 64,
                                       .inverted = unwritten,
                                       .all_of = unwritten,
                                       .any_of = IS_PRESENT | IS_SWAPPED,
                                       .reported = IS_SWAPPED};
        int count = ioctl(walk->reader->pagemap, SCAN_PAGES, &request);
        if (count < 0)
            break;
        for (int i = 0; i < count; i++) {
            /* A guard region counts as swapped, and reading one is fatal. */
            if (found[i].categories & IS_SWAPPED)
                deliver(walk, (struct range){found[i].start, found[i].end}, true);
            else
                add_pages(walk, found[i].start, found[i].end);
        }
        start = request.walk_end;
    }
    return start;
}

static uintptr_t find_by_entries(struct walk *walk, uintptr_t start, uintptr_t end) {
    while (start < end) {
        size_t size = min_size((end - start) / walk->page_size * sizeof(uint64_t), BATCH_BYTES);
        long got = syscall(SYS_pread64, walk->reader->pagemap, scratch->batch, size,
                           start / walk->page_size * sizeof(uint64_t));
        if (got <= 0)
            break;
        for (size_t i = 0; i < (size_t)got / sizeof(uint64_t); i++, start += walk->page_size) {
            uint64_t entry = scratch->batch[i];
            if (entry >> ENTRY_SWAPPED && !((entry >> ENTRY_FILE | entry >> ENTRY_GUARD) & 1))
                add_pages(walk, start, start + walk->page_size);
        }
    }
    return start;
}

/* The kernel counts a process's swapped pages, but only the private ones. */
static bool may_be_swapped(const struct mapping *mapping) {
    struct sysinfo system;
    if (sysinfo(&system) == 0 && system.freeswap == system.totalswap)
        return false;
    if (mapping->shared)
        return is_shared_memory(mapping);
    return proc_status_number("VmSwap:") != 0;
}

/* A file's page may have gone back to the disk with pointers in it. */
static bool is_read_whole(const struct mapping *mapping) {
    return mapping->shared && !is_shared_memory(mapping) &&
           mapping->end - mapping->start <= MODEST_SHARED_SIZE;
}

static uintptr_t find_by_residence(struct walk *walk, uintptr_t start, uintptr_t end) {
    unsigned char *resident = (unsigned char *)scratch->batch;
    while (start < end) {
        size_t count = min_size((end - start) / walk->page_size, BATCH_BYTES);
        /* A swapped page is not resident, so the answer holds only if none was swapped. */
        if (mincore((void *)start, count * walk->page_size, resident) != 0 ||
            may_be_swapped(walk->mapping))
            break;
        for (size_t i = 0; i < count; i++, start += walk->page_size)
            if (resident[i] & 1)
                add_pages(walk, start, start + walk->page_size);
    }
    return start;
}

int page_reader_pagemap(struct page_reader *reader) {
    if (reader->pagemap == UNOPENED)
        reader->pagemap = proc_open("/proc/thread-self/pagemap");
    return reader->pagemap;
}

bool page_reader_visit(struct page_reader *reader, const struct mapping *mapping, uintptr_t start,
                       uintptr_t end, range_visitor *visit, void *context) {
    if (!scratch && !(scratch = meta_alloc(sizeof *scratch)))
        return false;
    struct walk walk = {.reader = reader,
                        .mapping = mapping,
                        .wanted = {start, end},
                        .page_size = system_page_size(),
                        .visit = visit,
                        .context = context,
                        .copies = !mapping->readable || mapping->shared,
                        .complete = true};
    start = align_down(start, walk.page_size);
    end = align_up(end, walk.page_size);
    /* A shared page that is full of data may be absent from this process's page table. */
    if (page_reader_pagemap(reader) >= 0 && !mapping->shared)
        start = find_by_entries(&walk, find_by_scan(&walk, start, end), end);
    /* mincore also counts guard regions, and pages past the end of a file. */
    walk.copies |= start < end;
    if (!is_read_whole(mapping))
        start = find_by_residence(&walk, start, end);
    if (start < end)
        add_pages(&walk, start, end);
    flush(&walk);
    return walk.complete;
}

uintptr_t page_reader_origin(uintptr_t address) {
    size_t offset = scratch ? address - (uintptr_t)scratch->copy : SIZE_MAX;
    return offset < sizeof scratch->copy ? scratch->copied_from + offset : address;
}

void page_reader_close(struct page_reader *reader) {
    proc_close(reader->pagemap);
    proc_close(reader->memory);
    *reader = PAGE_READER_CLOSED;
}
