/* Uses LeakSanitizer's interface, as programs that were prepared for it do. */
#include <pthread.h>
#include <sys/mman.h>

#include "leak/scenarios.h"

void __lsan_ignore_object(const void *block) __attribute__((weak));
void __lsan_disable(void) __attribute__((weak));
void __lsan_enable(void) __attribute__((weak));
void __lsan_do_leak_check(void) __attribute__((weak));
int __lsan_do_recoverable_leak_check(void) __attribute__((weak));
void __lsan_register_root_region(const void *start, size_t size) __attribute__((weak));
void __lsan_unregister_root_region(const void *start, size_t size) __attribute__((weak));

static int is_turned_off;

int __lsan_is_turned_off(void) {
    return is_turned_off;
}

const char *__lsan_default_suppressions(void) {
    return "leak:^known_leak$\n";
}

static void ignored(void) {
    __lsan_ignore_object((char *)parent_of(leaf(1000), 2000) + 10);
    __lsan_ignore_object(NULL);
    __lsan_ignore_object(&is_turned_off);
    void *freed = leaf(50);
    __lsan_ignore_object(freed);
    free(freed);
    lose_bytes(50);
}

static void *lose_in_thread(void *result) {
    lose_bytes(20);
    return result;
}

static void disabled(void) {
    void *older = leaf(500);
    __lsan_disable();
    __lsan_disable();
    parent_of(older, 1000);
    __lsan_enable();
    lose_bytes(2000);
    pthread_t thread;
    REQUIRE(pthread_create(&thread, NULL, lose_in_thread, NULL) == 0);
    pthread_join(thread, NULL);
    __lsan_enable();
    lose_bytes(30);
}

static void recoverable(void) {
    void *held = malloc(1000);
    printf("%d", __lsan_do_recoverable_leak_check());
    lose_bytes(50);
    printf(" %d\n", __lsan_do_recoverable_leak_check());
    free(held);
}

static void early(void) {
    lose_bytes(50);
    __lsan_do_leak_check();
    lose_bytes(1000);
    __lsan_do_leak_check();
}

static void turned_off(void) {
    lose_bytes(50);
    is_turned_off = 1;
}

OWN_FRAME static void known_leak(void) {
    parent_of(leaf(1000), 2000);
}

static void suppressed(void) {
    known_leak();
    lose_bytes(50);
}

static void root_region(void) {
    void **words = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    __lsan_register_root_region(words, 4096);
    words[1] = leaf(1000);
    __lsan_register_root_region(&is_turned_off, sizeof is_turned_off);
    __lsan_unregister_root_region(&is_turned_off, sizeof is_turned_off);
    lose_bytes(50);
}

SCENARIOS(SCENARIO(ignored), SCENARIO(disabled), SCENARIO(recoverable), SCENARIO(early),
          SCENARIO(turned_off), SCENARIO(suppressed), SCENARIO(root_region))
