/* Takes each occasion through the same steps: gather the findings, deliver them, act on them. */
#include "leak/reports.h"

#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/single_threaded.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/log.h"
#include "base/options.h"
#include "collect/cycle.h"
#include "collect/runtime.h"
#include "leak/call_sites.h"
#include "leak/delivery.h"
#include "leak/findings.h"
#include "leak/misuse.h"
#include "leak/plain_report.h"
#include "leak/start_up.h"
#include "leak/tracking.h"
#include "os/live_frames.h"
#include "os/proc.h"
#include "os/spare_stack.h"
#include "os/thread_descriptor.h"
#include "world/resume.h"
#include "world/world.h"

/* A program that was prepared for LeakSanitizer may define these. */
#define PROGRAMS_OWN(symbol) __asm__(symbol) __attribute__((weak, visibility("default")))
extern int program_turns_checking_off(void) PROGRAMS_OWN("__lsan_is_turned_off");
extern const char *program_suppressions(void) PROGRAMS_OWN("__lsan_default_suppressions");

static struct {
    struct lock lock; /* taken before all others */
    /* A child of vfork shares our memory but not our id, and has no heap of its own to report. */
    pid_t process;
    const char *suppressions;
    bool has_made_final;
    bool forks_with_threads;
} reports;

struct report {
    struct question question;
    struct live_frames frames;
    bool is_final;
    int (*flush)(void); /* must come before the report is printed, but would spoil the findings */
    struct findings findings;
    int result;
};

_Static_assert(REQUEST_SIGNAL == +STOP_SIGNAL, "requests come through the stop handler");

static void gather(void *context) {
    struct report *report = context;
    report->question.suppressions = reports.suppressions;
    lock_acquire(&cycle_lock);
    lock_acquire(&stacks_lock);
    start_up_record();
    findings_gather(&report->findings, &report->question);
    lock_release(&stacks_lock);
    lock_release(&cycle_lock);
    if (report->findings.lacks_kernel_data)
        log_message("pipes, sockets and epoll sets could not all be read; a block that only they "
                    "point to is reported as lost");
}

/* Other threads wait for a final report. Without us they would not have outlived the destructors
   for so long, and they might crash or print more. */
static void render(void *context) {
    struct report *report = context;
    const struct buffer *snapshot = &report->findings.snapshot.bytes;
    if (report->findings.failure) {
        log_message("no report on pid %d: %s", getpid(), report->findings.failure);
        return;
    }
    bool is_stopped = false;
    if (report->is_final) {
        lock_acquire(&cycle_lock);
        is_stopped = !world_stop(&report->question.self);
    }
    enum render_status status = deliver_to_renderer(snapshot);
    if (is_stopped)
        world_resume();
    if (report->is_final)
        lock_release(&cycle_lock);
    if (status == RENDER_FAILED) {
        lock_acquire(&stacks_lock);
        status = print_plain_report(snapshot);
        lock_release(&stacks_lock);
    }
    report->result = status == RENDER_LEAKS;
}

static bool report_from(const struct thread_state *self, void *context) {
    struct report *report = context;
    const struct live_frames *frames = &report->frames;
    report->question.self = *self;
    report->question.self.live_from = frames->sp;
    report->question.self.registers[0] = (struct range){
        (uintptr_t)frames->registers, (uintptr_t)(frames->registers + PRESERVED_REGISTERS)};
    run_on_spare_stack(gather, report);
    if (report->flush)
        report->flush();
    run_on_spare_stack(render, report);
    buffer_free(&report->findings.snapshot.bytes);
    return true;
}

static int make(struct report *report) {
    report->result = -1;
    if (locks_held) {
        log_message("no report on pid %d: a signal has interrupted the allocator", getpid());
        return -1;
    }
    int saved_errno = errno, cancellation;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancellation);
    runtime_start();
    lock_acquire(&reports.lock);
    bool is_repeated = report->is_final && reports.has_made_final;
    reports.has_made_final |= report->is_final;
    if (!is_repeated)
        thread_state_run(report_from, report);
    lock_release(&reports.lock);
    pthread_setcancelstate(cancellation, NULL);
    errno = saved_errno;
    return report->result;
}

static bool is_turned_off(void) {
    return program_turns_checking_off && program_turns_checking_off();
}

int report_now(enum snapshot_reason reason, uintptr_t sp) {
    if (options.mode != MODE_LEAKS)
        return -1;
    if (reason == SNAPSHOT_LEAK_CHECK && is_turned_off())
        return 0;
    return make(&(struct report){.question.reason = reason, .frames = live_frames_from(sp)});
}

int report_one_block(uintptr_t address, uintptr_t sp) {
    if (options.mode != MODE_LEAKS)
        thread_locals_measure();
    struct report report = {.question = {.reason = SNAPSHOT_ONE_BLOCK, .address = address},
                            .frames = live_frames_from(sp)};
    return make(&report) < 0 ? -1 : report.findings.is_alive;
}

void report_fault(const struct snapshot_group *fault) {
    make(&(struct report){.question = {.reason = SNAPSHOT_AT_FAULT, .fault = *fault}});
}

static void finish(enum snapshot_reason reason, struct live_frames frames, int (*flush)(void)) {
    if (options.mode == MODE_PROTECT) {
        if (reason != SNAPSHOT_AT_EXIT ||
            !(options.diagnose || misuse_was_seen() || options_name_report_files()))
            return;
        reason = SNAPSHOT_MISUSE;
    }
    if (reports.process != getpid() || (options.mode == MODE_LEAKS && is_turned_off()))
        return;
    struct report report = {
        .question.reason = reason, .frames = frames, .is_final = true, .flush = flush};
    if (make(&report) == 1 && options.error_exitcode)
        syscall(SYS_exit_group, (int)options.error_exitcode);
}

void report_finally(enum snapshot_reason reason, uintptr_t sp) {
    if (reports.process)
        finish(reason, live_frames_from(sp), NULL);
}

/* glibc's fcloseall is the flush that exit is about to do: unlike fflush, it waits for no stream
   that another thread has locked. It also drops buffers that the program gave to setvbuf. */
static void report_at_exit(int status, void *unused) {
    (void)status, (void)unused;
    finish(SNAPSHOT_AT_EXIT, live_frames_calling(exit), fcloseall);
}

static void report_at_quick_exit(void) {
    finish(SNAPSHOT_AT_EXIT, live_frames_calling(quick_exit), NULL);
}

static const struct buffer *gather_requested(void *context) {
    struct report *report = context;
    gather(report);
    return report->findings.failure ? NULL : &report->findings.snapshot.bytes;
}

static void answer_request(void *context) {
    struct report *report = context;
    deliver_to_requester(report->question.token, gather_requested, report);
    buffer_free(&report->findings.snapshot.bytes);
}

/* At a bad moment a request is dropped; the command sends it again. */
static bool receive_request(const siginfo_t *info, void *context) {
    uintptr_t value = (uintptr_t)info->si_value.sival_ptr;
    if (info->si_code != SI_QUEUE || value >> 32 != REQUEST_TAG)
        return false;
    if (locks_held || !lock_grab(&reports.lock))
        return true;
    locks_held++;
    /* The helper's system calls overlap ours, and leave their announcements out of order. */
    struct announced_call *interrupted_call = announced_call;
    enum snapshot_reason reason = options.diagnose ? SNAPSHOT_MISUSE : SNAPSHOT_ON_REQUEST;
    struct report report = {.question = {.reason = reason, .token = (uint32_t)value}};
    thread_state_from_signal(&report.question.self, context);
    run_on_spare_stack(answer_request, &report);
    announced_call = interrupted_call;
    lock_release(&reports.lock);
    return true;
}

static void before_fork(void) {
    reports.forks_with_threads = !__libc_single_threaded && proc_thread_count() > 1;
}

static void in_child(void) {
    reports.lock = (struct lock){0};
    reports.process = getpid();
    reports.has_made_final = false;
    misuse_forget();
    if (reports.forks_with_threads && options.mode == MODE_LEAKS)
        tracking_disown_blocks();
}

static void claim_first_pid(void) {
    char text[16];
    (void)snprintf(text, sizeof text, "%d", reports.process);
    setenv(FIRST_PID_VARIABLE, text, 0);
}

/* This comes before libc registers the handler that runs destructors, so ours runs after that. */
__attribute__((constructor(102))) static void start_reports(void) {
    if (options.mode != MODE_LEAKS && options.mode != MODE_PROTECT)
        return;
    bool tracks = options_track_stacks();
    if (tracks)
        thread_locals_measure();
    int saved_errno = errno;
    tracking_disable();
    reports.process = getpid();
    reports.suppressions = program_suppressions ? program_suppressions() : NULL;
    if (tracks || options_name_report_files())
        claim_first_pid();
    if (tracks)
        frame_rules_prefer_libunwind();
    pthread_atfork(tracks ? before_fork : NULL, NULL, in_child);
    on_exit(report_at_exit, NULL);
    (void)at_quick_exit(report_at_quick_exit);
    lock_acquire(&stacks_lock);
    start_up_record();
    lock_release(&stacks_lock);
    if (tracks)
        world_listen(receive_request);
    tracking_enable();
    errno = saved_errno;
}
