/* The program's handlers for warnings, fatal errors and lack of memory. */
#include <stdlib.h>

#include "api/boehm/layer.h"

static void print_warning(char *format, GC_word argument) {
    log_print(format, argument);
}

static void print_reason(const char *reason) {
    if (reason)
        log_message("%s", reason);
}

static void *return_null(size_t size) {
    (void)size;
    return NULL;
}

static GC_warn_proc warning_handler = print_warning;
static GC_abort_func abort_handler = print_reason;
EXPORT GC_oom_func GC_oom_fn = return_null;

ACCESSORS(GC_warn_proc, warn_proc, warning_handler)
ACCESSORS(GC_abort_func, abort_func, abort_handler)
ACCESSORS(GC_oom_func, oom_fn, GC_oom_fn)

EXPORT void GC_ignore_warn_proc(char *format, GC_word argument) {
    if (boehm.logs_cycles)
        print_warning(format, argument);
}

void boehm_warn(const char *format, GC_word argument) {
    GC_get_warn_proc()((char *)format, argument);
}

void boehm_abort(const char *reason) {
    GC_get_abort_func()(reason);
    abort();
}

EXPORT void GC_abort_on_oom(void) {
    log_message("there is not enough memory for an allocation");
    GC_get_abort_func()(NULL);
    exit(1);
}
