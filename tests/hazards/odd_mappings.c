/* Looking for roots survives mappings that are dangerous or slow to read. */
#include "hazards/hazard.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <unistd.h>

#define PAGE getpagesize()
enum { WRITABLE = PROT_READ | PROT_WRITE };

static char *map(size_t size, int protection, int flags, int file) {
    char *start = mmap(NULL, size, protection, flags | MAP_NORESERVE, file, 0);
    CHECK(start != MAP_FAILED);
    return start;
}

static NOINLINE hidden_pointer store_new_block(void *place) {
    hidden_pointer block = new_block();
    *(void **)place = reveal(block);
    return block;
}

#define TEST_ALSO_AFTER_SETUID(name) \
    static void check_##name(void);  \
    TEST(name) {                     \
        end_start_up();              \
        check_##name();              \
    }                                \
    TEST(name##_after_setuid) {      \
        drop_privileges();           \
        end_start_up();              \
        check_##name();              \
    }                                \
    static void check_##name(void)

TEST_ALSO_AFTER_SETUID(a_mapping_longer_than_its_file) {
    for (int sharing = MAP_SHARED; sharing <= MAP_PRIVATE; sharing++) {
        int file = memfd_create("short", 0);
        CHECK_EQ(ftruncate(file, 8L * PAGE), 0);
        char *start = map(16L * PAGE, WRITABLE, sharing, file);
        start[7L * PAGE] = 1;
        CHECK_EQ(ftruncate(file, PAGE), 0);
        check_survives(store_new_block(start));
    }
}

TEST_ALSO_AFTER_SETUID(guard_pages) {
    enum { MADVISE_GUARD_INSTALL = 102 }; /* Linux 6.13: a guard inside a readable mapping */
    char *start = map(5L * PAGE, WRITABLE, MAP_PRIVATE | MAP_ANONYMOUS, -1);
    CHECK_EQ(mprotect(start, PAGE, PROT_NONE), 0);
    madvise(start + 2L * PAGE, PAGE, MADVISE_GUARD_INSTALL);
    check_survives(store_new_block(start + 3L * PAGE));
}

TEST_ALSO_AFTER_SETUID(a_terabyte_never_touched) {
    size_t size = 1024 * GIB;
    map(size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1);
    char *start = map(size, WRITABLE, MAP_PRIVATE | MAP_ANONYMOUS, -1);
    check_survives(store_new_block(start + size / 2));
    CHECK_LE(peak_resident_bytes(), 64 * MIB);
}

TEST_ALSO_AFTER_SETUID(shared_memory_never_touched) {
    char *start = map(GIB, WRITABLE, MAP_SHARED | MAP_ANONYMOUS, -1);
    check_survives(store_new_block(start + GIB / 2));
    CHECK_LE(peak_resident_bytes(), 64 * MIB);
}

TEST_ALSO_AFTER_SETUID(forty_thousand_mappings) {
    enum { COUNT = 40000 };
    char *start = map((size_t)COUNT * PAGE, WRITABLE, MAP_PRIVATE | MAP_ANONYMOUS, -1);
    for (size_t page = 0; page < COUNT; page += 2)
        CHECK_EQ(mprotect(start + page * PAGE, PAGE, PROT_READ), 0);
    check_survives(store_new_block(start + (COUNT - 1L) * PAGE));
}

TEST_ALSO_AFTER_SETUID(a_page_behind_a_protection_key) {
    int key = pkey_alloc(0, 0);
    if (key < 0)
        check_skip("no protection keys");
    char *page = map(PAGE, WRITABLE, MAP_PRIVATE | MAP_ANONYMOUS, -1);
    hidden_pointer block = store_new_block(page);
    CHECK_EQ(pkey_mprotect(page, PAGE, WRITABLE, key), 0);
    pkey_set(key, PKEY_DISABLE_ACCESS);
    check_survives(block);
}

TEST(an_inaccessible_page_after_setuid) {
    drop_privileges();
    end_start_up();
    char *page = map(PAGE, WRITABLE, MAP_PRIVATE | MAP_ANONYMOUS, -1);
    hidden_pointer block = store_new_block(page);
    CHECK_EQ(mprotect(page, PAGE, PROT_NONE), 0);
    check_survives(block);
}

TEST(a_leak_levels_off_after_setuid) {
    drop_privileges();
    check_leak_levels_off();
}

static atomic_bool finished;

static void *map_and_unmap(void *unused) {
    while (!finished) {
        char *start = map(MIB, WRITABLE, MAP_PRIVATE | MAP_ANONYMOUS, -1);
        start[0] = start[MIB - 1] = 1;
        munmap(start, MIB);
        dlclose(open_plugin("plugin.so", 0));
    }
    return unused;
}

TEST(munmap_and_dlclose_in_another_thread) {
    end_start_up();
    pthread_t thread = start_thread(map_and_unmap, NULL);
    for (int turn = 0; turn < 50; turn++)
        CHECK(lost_blocks_are_reclaimed());
    finished = true;
    join_thread(thread);
}
