/* Runs `survivors SCALE HEAP_MIB KEPT_MIB [--movable]`: fills the heap with 48-byte objects, keeps
   some that are evenly spread, and times one collection. It prints the median of a few of those,
   and what is resident once the collector has been asked to give back all that it can. */
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#ifdef ON_BOEHM
#include <gc.h>
#else
#include <cgc.h>
#include <cgc/gc.h>
#endif

enum { ROUNDS = 3, SLOT_SIZE = 48 };

/* It leaves room in its slot for the byte that GC_malloc adds. */
struct item {
    struct item *next;
    size_t fields[4];
};

static struct item *kept;
static bool movable;

static struct item *new_item(void) {
#ifndef ON_BOEHM
    static const cgc_layout *layout;
    if (movable && !layout)
        layout = cgc_layout_new(sizeof(struct item), (size_t[]){offsetof(struct item, next)}, 1);
    if (movable)
        return cgc_new(layout);
#endif
    return GC_malloc(sizeof(struct item));
}

static void give_back(void) {
#ifndef ON_BOEHM
    if (movable)
        return cgc_compact();
#endif
    GC_gcollect_and_unmap();
}

static __attribute__((noinline)) void fill(size_t count, size_t one_in) {
    GC_disable();
    kept = NULL;
    for (size_t i = 0; i < count; i++) {
        struct item *item = new_item();
        if (!item)
            abort();
        item->fields[0] = i;
        if (i % one_in == 0) {
            item->next = kept;
            kept = item;
        }
    }
    GC_enable();
}

static double seconds_on(clockid_t clock) {
    struct timespec time;
    clock_gettime(clock, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static int compare(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double median(double *samples) {
    qsort(samples, ROUNDS, sizeof *samples, compare);
    return samples[ROUNDS / 2];
}

static long resident_kib(void) {
    char text[128];
    FILE *file = fopen("/proc/self/statm", "r");
    if (!file || !fgets(text, sizeof text, file))
        abort();
    fclose(file);
    return strtol(strchr(text, ' '), NULL, 10) * (sysconf(_SC_PAGESIZE) / 1024);
}

int main(int argc, char **argv) {
    double sizes[3] = {0}, wall[ROUNDS], cpu[ROUNDS];
    for (int i = 1; i < argc && i <= 3; i++)
        sizes[i - 1] = strtod(argv[i], NULL);
    if (!(sizes[0] > 0 && sizes[2] > 0 && sizes[1] >= sizes[2])) {
        fputs("usage: survivors SCALE HEAP_MIB KEPT_MIB [--movable]\n", stderr);
        return 2;
    }
    movable = argc > 4;
    size_t bytes = (size_t)(sizes[0] * sizes[1] * (1 << 20)), sum = 0;
    GC_INIT();
    /* As in a program that goes on allocating, the heap keeps its size between cycles. */
    GC_expand_hp(bytes);
    for (int round = 0; round < ROUNDS; round++) {
        fill(bytes / SLOT_SIZE, (size_t)(sizes[1] / sizes[2] + 0.5));
        wall[round] = -seconds_on(CLOCK_MONOTONIC);
        cpu[round] = -seconds_on(CLOCK_PROCESS_CPUTIME_ID);
        GC_gcollect();
        wall[round] += seconds_on(CLOCK_MONOTONIC);
        cpu[round] += seconds_on(CLOCK_PROCESS_CPUTIME_ID);
    }
    give_back();
    for (const struct item *item = kept; item; item = item->next)
        sum = sum * 31 + item->fields[0];
    printf("checksum %zx\nmeasured %f %f %ld\n", sum, median(wall), median(cpu), resident_kib());
    return 0;
}
