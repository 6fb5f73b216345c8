/* The entry points of leak checking: ours, LeakSanitizer's, and the exits that run no handler. */
#include <cgc.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "leak/reports.h"
#include "leak/tracking.h"
#include "os/frame_rule.h"

#pragma GCC visibility push(default)

int cgc_report_leaks(void) {
    return report_now(SNAPSHOT_ON_REQUEST, CALLER_FRAME().sp);
}

int cgc_why_alive(const void *address) {
    return report_one_block((uintptr_t)address, CALLER_FRAME().sp);
}

void _exit(int status) {
    report_finally(SNAPSHOT_AT_EXIT, CALLER_FRAME().sp);
    for (;;)
        syscall(SYS_exit_group, status);
}

void _Exit(int status) __attribute__((alias("_exit")));

void __lsan_do_leak_check(void) {
    report_finally(SNAPSHOT_LEAK_CHECK, CALLER_FRAME().sp);
}

int __lsan_do_recoverable_leak_check(void) {
    return report_now(SNAPSHOT_LEAK_CHECK, CALLER_FRAME().sp) == 1;
}

void __lsan_ignore_object(const void *address) {
    tracking_ignore((uintptr_t)address);
}

void __lsan_disable(void) {
    tracking_disable();
}

void __lsan_enable(void) {
    tracking_enable();
}

void __lsan_register_root_region(const void *start, size_t size) {
    GC_add_roots((char *)start, (char *)start + size);
}

void __lsan_unregister_root_region(const void *start, size_t size) {
    GC_remove_roots((char *)start, (char *)start + size);
}

#pragma GCC visibility pop
