/* The tracker is a descriptor that the program may close, reuse or pass to a child. */
#include "os/write_tracker.h"

#include <fcntl.h>
#include <linux/userfaultfd.h>
#include <sys/resource.h>
#include <sys/single_threaded.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "os/page_scan.h"
#include "os/proc.h"
#include "os/zone.h"

/* From Linux 6.7's linux/userfaultfd.h. */
enum { USER_MODE_ONLY = 1, PROTECTS_UNPOPULATED = 1 << 13, PROTECTS_ASYNCHRONOUSLY = 1 << 15 };
/* Above what programs count on, and low enough not to enlarge the table of descriptors much. */
enum { TRACKER_DESCRIPTOR = 1000 };

enum { IN_USE = IS_PRESENT | IS_SWAPPED, PROTECTS = SCAN_PROTECTS | SCAN_NEEDS_TRACKING };
static const struct scan_request queries[] = {
    [PAGES_IN_USE] = {.any_of = IN_USE},
    [PAGES_PROTECTED] = {.inverted = IS_WRITTEN, .all_of = IS_WRITTEN, .any_of = IN_USE},
    [PAGES_WRITTEN] = {.flags = PROTECTS, .all_of = IS_WRITTEN, .reported = IS_WRITTEN},
    [PAGES_WRITTEN_IN_USE] = {.flags = PROTECTS, .all_of = IS_WRITTEN, .any_of = IN_USE},
};

static struct {
    int descriptor; /* 0 if there is none */
    pid_t process;
    dev_t device;
    ino_t inode;
} tracker;

static bool holds_descriptor(void) {
    struct stat status;
    return tracker.descriptor && fstat(tracker.descriptor, &status) == 0 &&
           status.st_dev == tracker.device && status.st_ino == tracker.inode;
}

bool tracker_is_open(void) {
    return tracker.process == getpid() && holds_descriptor();
}

void tracker_close(void) {
    if (holds_descriptor())
        proc_close(tracker.descriptor);
    tracker.descriptor = 0;
}

/* Among threads, enlarging the table of descriptors takes some 10 ms. */
static size_t descriptor_place(void) {
    struct rlimit limit;
    size_t place = getrlimit(RLIMIT_NOFILE, &limit) ? TRACKER_DESCRIPTOR : limit.rlim_cur * 7 / 8;
    if (!__libc_single_threaded)
        place = min_size(place, (size_t)proc_status_number("FDSize:") - 2);
    return min_size(place, TRACKER_DESCRIPTOR);
}

static bool open_tracker(void) {
    struct uffdio_api api = {UFFD_API, PROTECTS_UNPOPULATED | PROTECTS_ASYNCHRONOUSLY, 0};
    struct stat status;
    int opened = (int)syscall(SYS_userfaultfd, O_CLOEXEC | USER_MODE_ONLY), moved = -1;
    if (opened >= 0 && ioctl(opened, UFFDIO_API, &api) == 0 && fstat(opened, &status) == 0)
        moved = fcntl(opened, F_DUPFD_CLOEXEC, descriptor_place());
    proc_close(opened);
    if (moved > 0)
        tracker = (__typeof__(tracker)){moved, getpid(), status.st_dev, status.st_ino};
    return moved > 0;
}

static int scan(int pagemap, struct scan_request *request) {
    request->size = sizeof *request;
    return ioctl(pagemap, SCAN_PAGES, request);
}

const char *tracker_prepare(int pagemap) {
    if (scan(pagemap, &(struct scan_request){0}) != 0)
        return "the kernel will not say which pages are written";
    /* A device, or io_uring, writes to those without a fault. */
    if (proc_status_number("VmPin:") != 0)
        return "the process has pinned pages";
    if (tracker_is_open())
        return NULL;
    tracker_close();
    return open_tracker() ? NULL : "the kernel refuses userfaultfd";
}

static bool set_protection(uintptr_t start, uintptr_t end, uint64_t mode) {
    struct uffdio_writeprotect change = {{start, end - start}, mode};
    return ioctl(tracker.descriptor, UFFDIO_WRITEPROTECT, &change) == 0;
}

bool tracker_protect(uintptr_t start, uintptr_t end) {
    return set_protection(start, end, UFFDIO_WRITEPROTECT_MODE_WP);
}

bool tracker_unprotect(uintptr_t start, uintptr_t end) {
    return set_protection(start, end, 0);
}

static bool is_tracked(int pagemap, const struct mapping *mapping) {
    struct scan_request probe = {.flags = SCAN_NEEDS_TRACKING,
                                 .start = mapping->start,
                                 .end = mapping->start + system_page_size(),
                                 .all_of = IS_FILE};
    return scan(pagemap, &probe) >= 0;
}

/* Whole mappings only: mremap fails on one that has been split. Registering again changes nothing,
   and fails if someone else tracks the mapping. */
static bool register_mapping(const struct mapping *mapping) {
    struct uffdio_register request = {
        {mapping->start, mapping->end - mapping->start}, UFFDIO_REGISTER_MODE_WP, 0};
    return ioctl(tracker.descriptor, UFFDIO_REGISTER, &request) == 0;
}

bool tracker_adopt(int pagemap, const struct mapping *mapping) {
    if (is_tracked(pagemap, mapping))
        return register_mapping(mapping);
    /* Before Linux 6.13, pages that mremap has moved stay marked as protected, and are not. */
    struct scan_result marked;
    struct scan_request search = queries[PAGES_PROTECTED];
    search.start = mapping->start;
    search.end = mapping->end;
    search.found = (uintptr_t)&marked;
    search.found_capacity = 1;
    return register_mapping(mapping) &&
           (scan(pagemap, &search) == 0 || tracker_unprotect(mapping->start, mapping->end));
}

bool tracker_holds(int pagemap, const struct mapping *mapping) {
    return is_tracked(pagemap, mapping) && register_mapping(mapping);
}

bool pages_find(int pagemap, enum page_query query, struct range *rest, size_t most,
                struct page_batch *found) {
    static struct scan_result *results;
    if (!results && !(results = meta_alloc(LENGTH_OF(found->runs) * sizeof *results)))
        return false;
    struct scan_request request = queries[query];
    request.start = rest->start;
    request.end = rest->end;
    request.found = (uintptr_t)results;
    request.found_capacity = LENGTH_OF(found->runs);
    request.most_pages = most;
    int count = scan(pagemap, &request);
    if (count < 0 || request.walk_end <= rest->start)
        return false;
    found->count = (size_t)count;
    for (size_t i = 0; i < found->count; i++)
        found->runs[i] = (struct range){results[i].start, results[i].end};
    rest->start = request.walk_end;
    return true;
}
