/* Lets the command's code run again and again in one process. tools/fuzz renames its `exit`. */
#include "fuzz/target.h"

#include <assert.h>
#include <setjmp.h>
#include <sys/mman.h>
#include <unistd.h>

#include "cli/formats.h"

static jmp_buf refusal;

_Noreturn void exit_to_fuzzer(int status) {
    assert(status == STATUS_ERROR);
    longjmp(refusal, 1);
}

bool is_accepted(void (*run)(const char *data, size_t size), const void *data, size_t size) {
    if (setjmp(refusal))
        return false;
    run(data, size);
    return true;
}

const char *file_holding(const void *data, size_t size) {
    static int file;
    static const char *path;
    if (!path) {
        file = memfd_create("input", 0);
        path = formatted("/proc/self/fd/%d", file);
    }
    bool written = ftruncate(file, 0) == 0 && pwrite(file, data, size, 0) == (ssize_t)size;
    assert(written);
    return path;
}

char *write_every_format(const struct report *report) {
    static FILE *nowhere;
    nowhere = nowhere ? nowhere : fopen("/dev/null", "w");
    write_text(nowhere, report, &(struct text_style){true, true, 2, 2, ""});
    write_html(nowhere, report);
    write_folded(nowhere, report, true);
    /* Static, since the stream outlives this frame if the report is refused. */
    static char *json;
    static size_t size;
    FILE *out = open_memstream(&json, &size);
    write_json(out, report);
    fclose(out);
    return json;
}
