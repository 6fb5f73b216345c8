/* `victim WORK CGC` gives the library work while the supervisor makes its system calls fail. It
   then checks that every live block is intact, and that the library still does its job. */
#include <cgc.h>
#include <dlfcn.h>
#include <errno.h>
#include <gnu/lib-names.h>
#include <malloc.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "faults/holders.h"
#include "support/check.h"

enum { TWINS = 32, LOST_SIZE = 777, CYCLES = 3 };

static hidden_pointer twins[TWINS];
static const char *cgc_command;

/* While faults are allowed, the program makes no system call of its own. */
static void allow_faults(bool allowed) {
    syscall(SYS_getpriority, OWN_CALL, (long)allowed, 0, 0, 0, 0);
}

/* The library's start is under test too. */
static void before_constructors(void) {
    allow_faults(true);
}
__attribute__((section(".preinit_array"), used)) static void (*start)(void) = before_constructors;

#define CHECK_DESPITE_FAULTS(condition) \
    ((condition) ? (void)0 : (allow_faults(false), FAIL("%s", #condition)))

static NOINLINE void make_twins(allocator *allocate, void (*drop)(void *)) {
    for (int i = 0; i < TWINS; i++) {
        void *twin = memset(allocate(1500), HELD_FILL, 1500);
        twins[i] = hide(twin);
        drop(twin);
    }
}

static void lose(void *block) {
    keep_alive(block);
}

static size_t reclaimed_bytes(void) {
    struct cgc_stats stats;
    cgc_get_stats(&stats, sizeof stats);
    return stats.reclaimed_bytes;
}

/* True if most twins were reclaimed. */
static bool run_cycles(void (*collect)(void)) {
    size_t before = reclaimed_bytes();
    for (int cycle = 0; cycle < CYCLES; cycle++) {
        scrub_stack();
        collect();
    }
    return reclaimed_bytes() - before >= (size_t)TWINS / 2 * 1500;
}

static void check_intact(void *block, const char *place) {
    if (GC_base(block) != block || !is_filled(block, HELD_FILL, HELD_SIZE))
        FAIL("lost the block in %s", place);
}

static void *zeroed_malloc(size_t size) {
    return calloc(1, size);
}

/* Grows and shrinks the heap. A block may be refused, but is never dirty. */
static NOINLINE void use_memory(allocator *allocate_zeroed, void (*release)(void *)) {
    for (size_t size = 3 * MIB; size <= 12 * MIB; size *= 2) {
        errno = 0;
        char *block = allocate_zeroed(size);
        CHECK_DESPITE_FAULTS(block ? is_filled(block, 0, size) : errno == ENOMEM);
        if (block)
            memset(block, HELD_FILL, size);
        release(block);
        malloc_trim(0);
    }
}

/* The twins are lost anew afterwards, so that a cycle is seen to tell them from the live blocks. */
static void collect_under_faults(allocator *allocate, void (*drop)(void *), void (*collect)(void),
                                 bool can_reclaim) {
    make_twins(allocate, drop);
    allow_faults(true);
    errno = EDOM;
    bool reclaimed = run_cycles(collect);
    CHECK_DESPITE_FAULTS(errno == EDOM);
    end_a_wait();
    allow_faults(false);
    puts(reclaimed ? "reclaimed meanwhile" : "kept meanwhile");
    make_twins(allocate, drop);
    CHECK_EQ(run_cycles(collect), can_reclaim);
}

static void hold_malloc_blocks(void) {
    free(malloc(1));
    cgc_collect_malloc();
    hold_in_memory(malloc);
    hold_outside();
}

static void lose_malloc_blocks(void) {
    hold_malloc_blocks();
    hold_out_of_sight();
    collect_under_faults(malloc, lose, cgc_collect_malloc, true);
    allow_faults(true);
    use_memory(zeroed_malloc, free);
    keep_alive(dlopen(LIBC_SO, RTLD_NOW | RTLD_DEEPBIND));
    allow_faults(false);
    visit_held_blocks(check_intact);
}

static void use_a_queue(void) {
    hold_malloc_blocks();
    hold_in_a_queue(true);
    collect_under_faults(malloc, lose, cgc_collect_malloc, false);
    visit_held_blocks(check_intact);
}

/* The list makes cycles long enough for marker threads. */
static void lose_collected_blocks(void) {
    enum { LENGTH = 300000 };
    void **list = NULL;
    hold_in_memory(GC_malloc);
    GC_disable();
    for (int i = 0; i < LENGTH; i++) {
        void **node = GC_malloc(sizeof *node);
        *node = list;
        list = node;
    }
    GC_enable();
    collect_under_faults(GC_malloc, lose, GC_gcollect, true);
    allow_faults(true);
    use_memory(GC_malloc, GC_free);
    allow_faults(false);
    visit_held_blocks(check_intact);
    int length = 0;
    for (; list && GC_base(list) == list; list = *list)
        length++;
    CHECK_EQ(length, LENGTH);
}

struct node {
    struct node *next;
    size_t number;
};

enum { LISTS = 64, LIST_SPACING = 4096, NODES = 20000 };

/* Far apart, so that a write to one head does not make its neighbours count as written. */
static struct node **head_of(struct node **lists, size_t number) {
    return &lists[number % LISTS * LIST_SPACING];
}

static NOINLINE struct node **new_lists(allocator *allocate) {
    struct node **lists = GC_malloc(sizeof(void *) * LISTS * LIST_SPACING);
    for (size_t number = 0; number < NODES; number++) {
        struct node *node = allocate(sizeof *node);
        *node = (struct node){*head_of(lists, number), number};
        *head_of(lists, number) = node;
        for (int i = 0; i < 3; i++)
            keep_alive(allocate(sizeof *node));
    }
    return lists;
}

static void check_lists(struct node **lists) {
    size_t sum = 0;
    for (size_t list = 0; list < LISTS; list++) {
        for (struct node *node = *head_of(lists, list); node; node = node->next) {
            CHECK(GC_base(node) == node);
            sum += node->number;
        }
    }
    CHECK_EQ(sum, (size_t)NODES * (NODES - 1) / 2);
    visit_held_blocks(check_intact);
}

/* Moves a run of nodes from deep in one list to the head of another. */
static void move_some_nodes(struct node **lists) {
    struct node **one = head_of(lists, random()), **other = head_of(lists, random());
    for (long depth = random() % 200; depth && *one; depth--)
        one = &(*one)->next;
    struct node *first = *one, *last = first;
    for (int length = 0; last && length < 50; length++)
        last = last->next;
    if (last) {
        *one = last->next;
        last->next = *other;
        *other = first;
    }
}

/* Between slices, nodes move to where the marker may already have been. Large steps keep the
   slices few, however little each of them gets done. */
static void shuffle_during_cycles(void) {
    GC_disable();
    hold_in_memory(GC_malloc);
    struct node **lists = new_lists(GC_malloc);
    GC_enable();
    size_t before = reclaimed_bytes();
    allow_faults(true);
    for (int step = 0; step < 100 && GC_get_gc_no() < 2; step++) {
        for (int i = 0; i < 20; i++)
            move_some_nodes(lists);
        keep_alive(GC_malloc_atomic(256 * KIB));
    }
    allow_faults(false);
    puts(reclaimed_bytes() > before ? "reclaimed meanwhile" : "kept meanwhile");
    check_lists(lists);
    GC_gcollect();
    check_lists(lists);
}

static void *new_movable(size_t size) {
    static const cgc_layout *layout;
    layout = layout ? layout : cgc_layout_new(size, (size_t[]){0}, 1);
    return cgc_new(layout);
}

static NOINLINE uintptr_t sum_of_addresses(struct node **lists) {
    uintptr_t sum = 0;
    for (const struct node *node = *lists; node; node = node->next)
        sum ^= hide(node) * (node->number + 1);
    return sum;
}

/* The heads are in a conservative block, so they must stay where they are. */
static void compact(void) {
    GC_disable();
    hold_in_memory(GC_malloc);
    struct node **lists = new_lists(new_movable);
    GC_enable();
    uintptr_t before = sum_of_addresses(lists);
    allow_faults(true);
    cgc_compact();
    allow_faults(false);
    check_lists(lists);
    puts(sum_of_addresses(lists) != before ? "moved meanwhile" : "kept meanwhile");
}

static void free_held(void *block, const char *place) {
    (void)place;
    free(block);
}

static void *probe;

static void check_differs_from_probe(void *block, const char *place) {
    if (block == probe)
        FAIL("reused the block in %s", place);
}

static void keep_dangling_pointers(void) {
    hold_in_a_queue(false); /* it must not hide the descriptors after it */
    hold_malloc_blocks();
    visit_held_blocks(free_held);
    collect_under_faults(malloc, free, cgc_collect_malloc, true);
    allow_faults(true);
    use_memory(zeroed_malloc, free);
    allow_faults(false);
    for (int i = 0; i < 1000; i++) {
        probe = malloc(HELD_SIZE);
        visit_held_blocks(check_differs_from_probe);
    }
}

static NOINLINE void lose_one_block(void) {
    keep_alive(malloc(LOST_SIZE));
}

static void leak(void) {
    hold_malloc_blocks();
    lose_one_block();
    scrub_stack();
}

/* The command sends its request again until it is answered, so faults end after a while. */
static void answer_a_request(void) {
    enum { POLLS_WITH_FAULTS = 100 };
    char pid[16];
    pid_t requester;
    leak();
    snprintf(pid, sizeof pid, "%d", getpid());
    char *arguments[] = {"cgc", "report", pid, NULL}, *no_settings[] = {NULL};
    CHECK(posix_spawn(&requester, cgc_command, NULL, NULL, arguments, no_settings) == 0);
    allow_faults(true);
    for (int polls = 0; syscall(SYS_wait4, requester, NULL, WNOHANG, NULL, 0, OWN_CALL) == 0;) {
        nap();
        if (++polls == POLLS_WITH_FAULTS)
            allow_faults(false);
    }
    allow_faults(false);
    visit_held_blocks(check_intact);
    syscall(SYS_exit_group, 0);
}

int main(int count, char **arguments) {
    static const struct {
        const char *name;
        void (*run)(void);
    } works[] = {{"malloc", lose_malloc_blocks},
                 {"queue", use_a_queue},
                 {"collected", lose_collected_blocks},
                 {"shuffle", shuffle_during_cycles},
                 {"compact", compact},
                 {"protect", keep_dangling_pointers},
                 {"leak", leak},
                 {"request", answer_a_request}};
    allow_faults(false);
    CHECK_EQ(count, 3);
    cgc_command = arguments[2];
    for (size_t i = 0; i < sizeof works / sizeof *works; i++)
        if (strcmp(arguments[1], works[i].name) == 0)
            works[i].run();
    fflush(stdout);
    allow_faults(true);
    return 0;
}
