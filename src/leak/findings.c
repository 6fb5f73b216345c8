/* The work done while the program is stopped: classify, search for paths, write the snapshot. */
#include "leak/findings.h"

#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/options.h"
#include "collect/cycle.h"
#include "leak/classify.h"
#include "leak/misuse.h"
#include "leak/reachability.h"
#include "os/proc.h"

enum { EXPLAINED_SITES = 100 };

static const char OUT_OF_MEMORY[] = "there is not enough memory";

struct examination {
    const struct question *question;
    struct findings *findings;
    struct search search;
    bool has_begun;
};

static void add_roots_of_kind(struct search *search, const struct buffer *roots,
                              enum snapshot_root kind, uint32_t except_thread) {
    const struct root_word *root = roots->data;
    for (size_t i = 0; i < BUFFER_COUNT(*roots, *root); i++)
        if (root[i].kind == kind && (!except_thread || root[i].thread != except_thread))
            search_add_root(search, &root[i]);
}

/* Roots with a name come first; the others explain only what those cannot. So does the stack of a
   thread that asks about a block, which is bound to hold the block's address. */
static bool search_from_roots(struct search *search, const struct checked_block *asked_about) {
    uint32_t asker = asked_about ? gettid() : 0;
    struct buffer roots = {0};
    if (!search_init(search))
        return false;
    list_root_words(&roots);
    add_roots_of_kind(search, &roots, SNAPSHOT_ROOT_GLOBAL, 0);
    add_roots_of_kind(search, &roots, SNAPSHOT_ROOT_THREAD_LOCAL, 0);
    add_roots_of_kind(search, &roots, SNAPSHOT_ROOT_STACK, asker);
    search_follow(search);
    search_add_kept_blocks(search);
    add_roots_of_kind(search, &roots, SNAPSHOT_ROOT_MAPPING, 0);
    add_roots_of_kind(search, &roots, SNAPSHOT_ROOT_REGISTER, asker);
    search_follow(search);
    if (asked_about) {
        add_roots_of_kind(search, &roots, SNAPSHOT_ROOT_STACK, 0);
        add_roots_of_kind(search, &roots, SNAPSHOT_ROOT_REGISTER, 0);
        search_follow(search);
        if (asked_about->kind != KIND_MALLOC)
            search_add_malloc_blocks(search);
        search_follow(search);
    }
    bool is_whole =
        !roots.is_incomplete && !search->found.is_incomplete && !search->roots.is_incomplete;
    buffer_free(&roots);
    return is_whole;
}

static void read_thread_name(struct snapshot_path *path) {
    struct meta_array text = {0};
    if (proc_read_thread((pid_t)path->thread, "comm", &text))
        memcpy(path->thread_name, text.items,
               min_size(strcspn(text.items, "\n"), sizeof path->thread_name - 1));
    meta_array_free(&text, 1);
}

static void add_group(struct examination *examination, const struct snapshot_group *group,
                      found_id example) {
    struct snapshot *snapshot = &examination->findings->snapshot;
    if (!example) {
        snapshot_add_group(snapshot, group);
        return;
    }
    struct buffer steps = {0};
    struct snapshot_path path = search_path_to(&examination->search, example, &steps);
    if (path.thread)
        read_thread_name(&path);
    snapshot_add_explained_group(snapshot, group, &path, &steps);
    buffer_free(&steps);
}

static const char *examine_one_block(struct examination *examination) {
    struct checked_block block;
    if (!checked_block_at(examination->question->address, &block))
        return "the address is not in an allocated block";
    if (!search_from_roots(&examination->search, &block))
        return OUT_OF_MEMORY;
    found_id found = search_find(&examination->search, block.start);
    struct snapshot_group group = {.bytes = block.size,
                                   .blocks = 1,
                                   .kind = found ? SNAPSHOT_LIVE : SNAPSHOT_DIRECT,
                                   .stack = block.stack};
    examination->findings->is_alive = found;
    add_group(examination, &group, found);
    return NULL;
}

static void add_groups(struct examination *examination, const struct tally *tally) {
    size_t first_live = 0;
    for (; first_live < tally->count && tally->groups[first_live].kind != SNAPSHOT_LIVE;
         first_live++)
        add_group(examination, &tally->groups[first_live], 0);
    if (examination->question->reason != SNAPSHOT_ON_REQUEST && !options.live && !options.json &&
        !options.html)
        return;

    const struct snapshot_group *live = tally->groups + first_live;
    size_t count = tally->count - first_live;
    found_id examples[EXPLAINED_SITES] = {0};
    if (search_from_roots(&examination->search, NULL))
        search_pick_examples(&examination->search, live, min_size(count, EXPLAINED_SITES),
                             examples);
    for (size_t i = 0; i < count; i++)
        add_group(examination, &live[i], i < EXPLAINED_SITES ? examples[i] : 0);
}

static const char *examine_all_blocks(struct examination *examination) {
    struct tally tally = {0};
    bool classified = classify_blocks(&tally);
    if (classified) {
        tally_sort(&tally);
        add_groups(examination, &tally);
    }
    tally_free(&tally);
    return classified ? NULL : OUT_OF_MEMORY;
}

static const char *examine_misuse(struct examination *examination) {
    struct tally tally = {0};
    if (options.diagnose && !search_from_roots(&examination->search, NULL))
        return OUT_OF_MEMORY;
    misuse_tally(&tally, &examination->search);
    tally_sort(&tally);
    for (size_t i = 0, explained = 0; i < tally.count; i++) {
        const struct snapshot_group *group = &tally.groups[i];
        bool explains = group->kind == SNAPSHOT_DANGLING && explained++ < EXPLAINED_SITES;
        add_group(examination, group, explains ? misuse_example(group, &examination->search) : 0);
    }
    bool is_incomplete = tally.is_incomplete;
    tally_free(&tally);
    return is_incomplete ? OUT_OF_MEMORY : NULL;
}

static void examine(struct marker *marker, void *context) {
    struct examination *examination = context;
    struct findings *findings = examination->findings;
    examination->has_begun = true;
    if (examination->question->reason == SNAPSHOT_ONE_BLOCK) {
        findings->failure = examine_one_block(examination);
    } else if (examination->question->reason == SNAPSHOT_MISUSE) {
        findings->failure = examine_misuse(examination);
    } else {
        findings->lacks_kernel_data = !mark_live_blocks(marker);
        findings->failure = examine_all_blocks(examination);
    }
    search_free(&examination->search);
}

/* A program that leaks descriptors too may have left none for reading /proc. */
static const char *inspect_with_spare_descriptors(struct examination *examination) {
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max});
    const char *failure =
        cycle_inspect(&examination->question->self, POOL_MALLOC, examine, examination);
    setrlimit(RLIMIT_NOFILE, &limit);
    return failure;
}

void findings_gather(struct findings *findings, const struct question *question) {
    *findings = (struct findings){.failure = OUT_OF_MEMORY};
    if (!snapshot_begin(&findings->snapshot, question->reason, question->suppressions))
        return;
    if (question->reason == SNAPSHOT_AT_FAULT) {
        snapshot_add_group(&findings->snapshot, &question->fault);
        findings->failure = snapshot_end(&findings->snapshot) ? NULL : OUT_OF_MEMORY;
        return;
    }
    struct examination examination = {.question = question, .findings = findings};
    const char *failure = cycle_inspect(&question->self, POOL_MALLOC, examine, &examination);
    if (failure && !examination.has_begun)
        failure = inspect_with_spare_descriptors(&examination);
    if (!snapshot_end(&findings->snapshot))
        failure = OUT_OF_MEMORY;
    if (failure)
        findings->failure = failure;
}
