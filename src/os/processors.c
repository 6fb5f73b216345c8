/* Reads the affinity mask, and the quota of the control group (version 2) and those above it. */
#include "os/processors.h"

#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "os/proc.h"

/* The file holds "QUOTA PERIOD", or "max PERIOD". */
static size_t quota_of(const char *group, size_t length) {
    char path[512];
    struct meta_array text = {0};
    size_t processors = SIZE_MAX;
    (void)snprintf(path, sizeof path, "/sys/fs/cgroup%.*s/cpu.max", (int)length, group);
    if (proc_read(path, &text)) {
        char *rest;
        size_t quota = strtoul(text.items, &rest, 10), period = strtoul(rest, NULL, 10);
        if (quota && period)
            processors = max_size(quota / period, 1);
    }
    meta_array_free(&text, 1);
    return processors;
}

size_t usable_processors(void) {
    cpu_set_t allowed;
    /* It fails only if the machine has more processors than the set has bits. */
    size_t count = sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? (size_t)CPU_COUNT(&allowed)
                                                                       : CPU_SETSIZE;
    struct meta_array text = {0};
    const char *line = proc_read("/proc/self/cgroup", &text) ? strstr(text.items, "0::") : NULL;
    const char *group = line ? line + 3 : "";
    for (size_t length = strcspn(group, "\n") + 1; length-- > 0;)
        if (group[length] == '/' || group[length] == '\n' || group[length] == '\0')
            count = min_size(count, quota_of(group, length));
    meta_array_free(&text, 1);
    return count;
}

void steer_away(const pid_t *threads, size_t count) {
    cpu_set_t others;
    int here = sched_getcpu();
    if (here < 0 || here >= CPU_SETSIZE || sched_getaffinity(0, sizeof others, &others) != 0)
        return;
    CPU_CLR(here, &others);
    for (size_t i = 0; i < count; i++)
        if (threads[i])
            sched_setaffinity(threads[i], sizeof others, &others);
}
