/* Walks a stack only as far as it has changed.

   A walk is decided by the words that it reads: return addresses, and saved frame pointers where
   a rule needs one. The tracer keeps the last stack and those words. On reaching a frame that was
   in the last stack it compares the words beyond it, and if none has changed, walking on would give
   the same frames. Comparing is much faster than walking, as no load waits for another. */
#include "leak/trace.h"

#include "base/basics.h"
#include "collect/runtime.h"
#include "leak/call_sites.h"
#include "leak/shortcuts.h"
#include "os/meta.h"
#include "os/zone.h"

enum {
    WALK_LIMIT = 2 * STACK_DEPTH,
    KEPT_LIMIT = 3 * STACK_DEPTH,
    LEVEL_LIMIT = KEPT_LIMIT + WALK_LIMIT,
    WORDS_PER_FRAME = 4,
    LARGEST_GUESSED_FRAME = 64 << 10,
    /* Recursion can make every stack a new one. Past this many, new stacks are kept short. */
    WHOLE_STACK_LIMIT = 8 << 20,
    SHORT_STACK_DEPTH = 8,
};

/* A frame of the last stack. */
struct level {
    struct frame frame;
    uintptr_t bp_mask; /* all ones if the frames beyond depend on this frame's bp, else 0 */
    uint64_t hash;     /* of the stack from here outwards */
    const struct call_site *site;
    struct witness *witnesses_end; /* those before it vouch for the frames beyond */
    stack_id id;                   /* 0 until looked up */
};

struct walked_frame {
    struct frame frame;
    const struct call_site *site;
};

struct tracer {
    struct level *innermost;
    /* If the last stack was cut short, a level must be this far in to have enough frames beyond. */
    struct level *first_usable;
    unsigned generation;
    uintptr_t readable_start, readable_end;
    struct shortcuts shortcuts;
    struct level levels[1 + LEVEL_LIMIT]; /* from the outside in, after one that stands for none */
    struct witness witnesses[WORDS_PER_FRAME * LEVEL_LIMIT];
    struct walked_frame walked[WALK_LIMIT]; /* from the inside out */
};

static void forget_stack(struct tracer *tracer) {
    tracer->innermost = tracer->first_usable = tracer->levels;
}

struct tracer *tracer_new(void) {
    struct tracer *tracer = meta_alloc(sizeof *tracer);
    if (!tracer)
        return NULL;
    tracer->levels[0] = (struct level){.frame.sp = UINTPTR_MAX, .witnesses_end = tracer->witnesses};
    forget_stack(tracer);
    return tracer;
}

void tracer_free(struct tracer *tracer) {
    meta_free(tracer, sizeof *tracer);
}

static uintptr_t word_at(uintptr_t address) {
    return *(const uintptr_t *)address;
}

/* A coroutine's stack may end in anything, so no page is read on trust. */
static NEVER_INLINE bool probe_stack(struct tracer *tracer, uintptr_t sp, uintptr_t end) {
    if (sp < tracer->readable_start || sp > tracer->readable_end)
        tracer->readable_start = tracer->readable_end = align_down(sp, system_page_size());
    for (; tracer->readable_end < end; tracer->readable_end += system_page_size())
        if (!memory_is_readable(tracer->readable_end))
            return false;
    return true;
}

static inline bool is_stack(struct tracer *tracer, uintptr_t sp, uintptr_t end) {
    if (end <= sp)
        return false;
    return (sp >= tracer->readable_start && end <= tracer->readable_end) ||
           probe_stack(tracer, sp, end);
}

/* Where the caller's registers are, given its sp. */
static inline struct frame_slots slots_of(struct frame frame, struct frame_rule rule,
                                          uintptr_t caller_sp) {
    if (rule.kind == RULE_SIGNAL)
        return signal_frame_slots(frame.sp);
    if (rule.kind == RULE_GUESSED) /* the saved bp decides sp too */
        return (struct frame_slots){.ip = frame.bp + sizeof(uintptr_t), .sp = frame.bp};
    uintptr_t ip = caller_sp - rule_ip_depth(rule), bp_depth = rule_bp_depth(rule);
    if (rule.kind == RULE_REALIGNED)
        return (struct frame_slots){.ip = ip, .sp = frame.bp + rule.offset, .bp = frame.bp};
    return (struct frame_slots){.ip = ip, .bp = bp_depth ? caller_sp - bp_depth : 0};
}

static inline uintptr_t return_address_at(uintptr_t address) {
    return word_at(address) & code_address_mask();
}

/* A function that has not saved its return address is left out, having no frame to go on from. */
static struct frame frame_before_signal(struct frame_slots slots) {
    /* Rules and lines are looked up just before a return address, and this is not one. */
    struct frame frame = {word_at(slots.ip) + 1, word_at(slots.sp), word_at(slots.bp)};
    struct frame_rule rule = call_site_at(frame.ip)->rule;
    if (slots.link && rule.kind == RULE_LINKED)
        return (struct frame){return_address_at(slots.link), frame.sp + rule.offset, frame.bp};
    return frame;
}

/* Returns a frame with sp 0 at the end of the stack. */
static NEVER_INLINE struct frame step_unusual(struct tracer *tracer, struct frame frame,
                                              struct frame_rule rule) {
    const struct frame none = {0};
    uintptr_t record_end = frame.bp + 2 * sizeof(uintptr_t);
    switch (rule.kind) {
    case RULE_SIGNAL: {
        struct frame_slots slots = signal_frame_slots(frame.sp);
        return is_stack(tracer, frame.sp, slots.ip + sizeof(uintptr_t)) ? frame_before_signal(slots)
                                                                        : none;
    }
    case RULE_REALIGNED: {
        uintptr_t slot = frame.bp + rule.offset;
        if (slot < frame.sp || !is_stack(tracer, frame.sp, frame.bp + sizeof(uintptr_t)))
            return none;
        uintptr_t sp = word_at(slot);
        if (sp < record_end || !is_stack(tracer, frame.sp, sp))
            return none;
        return (struct frame){word_at(sp - sizeof(uintptr_t)), sp, word_at(frame.bp)};
    }
    case RULE_GUESSED: {
        if (frame.bp - frame.sp > LARGEST_GUESSED_FRAME || frame.bp % sizeof(uintptr_t) ||
            !is_stack(tracer, frame.sp, record_end))
            return none;
        uintptr_t bp = word_at(frame.bp);
        return (struct frame){return_address_at(frame.bp + sizeof(uintptr_t)),
                              guessed_caller_sp(frame.bp, bp), bp};
    }
    default:
        return none;
    }
}

static inline bool step(struct tracer *tracer, struct frame *frame, struct frame_rule rule) {
    if (UNLIKELY(rule.kind != RULE_FROM_SP && rule.kind != RULE_FROM_BP)) {
        *frame = step_unusual(tracer, *frame, rule);
        return frame->sp - 1 < UINTPTR_MAX - 1;
    }
    uintptr_t sp = (rule.kind == RULE_FROM_SP ? frame->sp : frame->bp) + rule.offset;
    size_t ip_depth = rule_ip_depth(rule), bp_depth = rule_bp_depth(rule);
    if (!is_stack(tracer, frame->sp, sp) || (rule.kind == RULE_FROM_BP && frame->bp < frame->sp))
        return false;
    uintptr_t saved_bp = word_at(sp - (bp_depth ? bp_depth : ip_depth));
    *frame = (struct frame){return_address_at(sp - ip_depth), sp, bp_depth ? saved_bp : frame->bp};
    return true;
}

/* The innermost witness of `level` that has changed, or NULL. Going outwards reads only what a walk
   would read: the last stack may have been a coroutine's that is gone. */
static inline const struct witness *changed_witness(const struct tracer *tracer,
                                                    const struct level *level) {
    for (const struct witness *witness = level->witnesses_end; witness-- != tracer->witnesses;)
        if (*witness->address != witness->value)
            return witness;
    return NULL;
}

static inline struct witness *add_witness(struct witness *end, uintptr_t address) {
    *end = (struct witness){(const uintptr_t *)address, word_at(address)};
    return end + 1;
}

/* Fills the level inside `caller`. */
static inline void add_level(struct level *caller, bool is_outermost,
                             const struct walked_frame *walked) {
    const struct call_site *site = walked->site;
    struct witness *end = caller->witnesses_end;
    uintptr_t bp_mask = site->rule.kind == RULE_FROM_SP || site->rule.kind >= RULE_SIGNAL ? 0 : -1;
    if (!is_outermost) {
        struct frame_slots slots = slots_of(walked->frame, site->rule, caller->frame.sp);
        end = add_witness(end, slots.ip);
        if (caller->bp_mask) {
            if (slots.bp)
                end = add_witness(end, slots.bp);
            else
                bp_mask = caller->bp_mask;
        }
        if (slots.sp)
            end = add_witness(end, slots.sp);
        if (slots.link)
            end = add_witness(end, slots.link);
    }
    caller[1] = (struct level){
        .frame = walked->frame,
        .bp_mask = bp_mask,
        .hash = site->place ? depot_hash_stack(caller->hash, site->hash) : caller->hash,
        .site = site,
        .witnesses_end = end,
    };
}

static stack_id store_short_stack(const struct tracer *tracer) {
    const struct level *level = tracer->innermost;
    for (int depth = 0; depth < SHORT_STACK_DEPTH && level > tracer->levels; depth++)
        level--;
    stack_id id = 0;
    uint64_t hash = 0;
    while (level++ < tracer->innermost) {
        if (!level->site->place)
            continue;
        hash = depot_hash_stack(hash, level->site->hash);
        id = depot_add(id, level->site->place, hash);
    }
    return id;
}

static stack_id store_whole_stack(struct tracer *tracer) {
    struct level *level = tracer->innermost;
    while (level > tracer->levels && !level->id)
        level--;
    for (; level < tracer->innermost; level++) {
        snapshot_place place = level[1].site->place;
        level[1].id = place ? depot_add(level->id, place, level[1].hash) : level->id;
    }
    return level->id;
}

static NEVER_INLINE stack_id store_stack(struct tracer *tracer) {
    lock_acquire(&stacks_lock);
    stack_id id =
        depot.last < WHOLE_STACK_LIMIT ? store_whole_stack(tracer) : store_short_stack(tracer);
    lock_release(&stacks_lock);
    return id;
}

static inline bool is_same_frame(const struct level *level, struct frame frame) {
    return !((level->frame.sp ^ frame.sp) | (level->frame.ip ^ frame.ip) |
             ((level->frame.bp ^ frame.bp) & level->bp_mask));
}

/* Brings the levels up to date. */
static inline void walk(struct tracer *tracer, struct frame frame) {
    if (tracer->innermost > &tracer->levels[KEPT_LIMIT])
        forget_stack(tracer);
    struct walked_frame *walked = tracer->walked;
    struct level *level = tracer->innermost;
    for (;;) {
        while (level->frame.sp < frame.sp)
            level--;
        if (is_same_frame(level, frame) && level >= tracer->first_usable) {
            const struct witness *changed = changed_witness(tracer, level);
            if (!changed)
                break;
            while (level->witnesses_end > changed)
                level--;
        }
        const struct call_site *site = call_site_at(frame.ip);
        *walked++ = (struct walked_frame){frame, site};
        bool is_cut = walked == &tracer->walked[WALK_LIMIT];
        if (is_cut || !step(tracer, &frame, site->rule)) {
            level = tracer->levels;
            tracer->first_usable = is_cut ? level + STACK_DEPTH : level;
            break;
        }
    }
    for (; walked-- != tracer->walked; level++)
        add_level(level, level == tracer->levels, walked);
    tracer->innermost = level;
}

static bool is_called_by_loader(const struct tracer *tracer) {
    const struct level *level = tracer->innermost;
    while (UNLIKELY(!level->site->place) && level > &tracer->levels[1]) /* one of ours */
        level--;
    return call_site_is_in_loader(level->frame.ip);
}

static NEVER_INLINE struct trace trace_by_walking(struct tracer *tracer, uintptr_t ip, uintptr_t sp,
                                                  uintptr_t bp) {
    walk(tracer, (struct frame){ip, sp, bp});
    struct level *level = tracer->innermost;
    if (!level->id)
        level->id = depot_find(level->hash);
    struct trace trace = {level->id ? level->id : store_stack(tracer), is_called_by_loader(tracer)};
    if (!trace.is_loaders)
        shortcuts_offer(&tracer->shortcuts, &level->frame, level->bp_mask, tracer->witnesses,
                        level->witnesses_end - tracer->witnesses, trace.stack);
    return trace;
}

struct trace trace_stack(struct tracer *tracer, uintptr_t ip, uintptr_t sp, uintptr_t bp) {
    unsigned generation = atomic_load_explicit(&call_sites.generation, memory_order_relaxed);
    if (UNLIKELY(tracer->generation != generation)) {
        tracer->generation = generation;
        forget_stack(tracer);
        shortcuts_clear(&tracer->shortcuts);
    }
    stack_id stack = shortcuts_find(&tracer->shortcuts, (struct frame){ip, sp, bp});
    return LIKELY(stack) ? (struct trace){stack, false} : trace_by_walking(tracer, ip, sp, bp);
}
