/* What a checked process hands to the `cgc` command: raw addresses and totals, never the contents
   of a block. Both ends come from one build, so numbers are native and the format may change; the
   saved format is the JSON report.

   A snapshot is SNAPSHOT_MAGIC and then records: one PROCESS, any others, one END. A record refers
   only to earlier ones.

   To have it rendered, the library runs `cgc render` with
     - the snapshot on standard input,
     - standard error open on the text report's destination, and the program's standard output,
     - PATH, TERM, NO_COLOR and CGC_* as they were when the process started, and no LD_PRELOAD.
   The command applies suppressions, writes every report asked for, and exits with a RENDER_ status.
   After any other ending the library prints the snapshot itself. */
#ifndef CGC_BASE_SNAPSHOT_FORMAT_H
#define CGC_BASE_SNAPSHOT_FORMAT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>

#define SNAPSHOT_MAGIC "cgcsnap1"
enum { SNAPSHOT_MAGIC_SIZE = 8 };

#define RENDER_COMMAND "render"
enum render_status { RENDER_NO_LEAKS = 0, RENDER_LEAKS = 1, RENDER_FAILED = 2 };

/* `cgc inspect -- PROGRAM PATH IS_PRELOADED` says so if a child will go unchecked. */
#define INSPECT_COMMAND "inspect"
#define DEFAULT_SEARCH_PATH "/bin:/usr/bin"

/* `cgc report` listens on the abstract socket that request_address names with a random 32-bit
   token, and queues REQUEST_SIGNAL with the value REQUEST_TAG << 32 | token until the process
   connects. The process writes one snapshot, or nothing if it refuses. */
enum { REQUEST_SIGNAL = 33, REQUEST_TAG = 0x63676372 };

/* Returns the size of the address. */
static inline socklen_t request_address(uint32_t token, struct sockaddr_un *address) {
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    int length =
        snprintf(address->sun_path + 1, sizeof address->sun_path - 1, "cgc-report-%08x", token);
    return offsetof(struct sockaddr_un, sun_path) + 1 + (socklen_t)length;
}

/* Names the process whose reports get the file names as given; its descendants add their own id.
   `cgc leaks` sets it. The library sets it at start-up in leaks mode if nobody has. */
#define FIRST_PID_VARIABLE "CGC_FIRST_PID"

enum snapshot_record_type {
    SNAPSHOT_PROCESS = 1,
    SNAPSHOT_MODULE,
    SNAPSHOT_STACK,
    SNAPSHOT_GROUP,
    SNAPSHOT_PATH,
    SNAPSHOT_SUPPRESSIONS, /* the text that __lsan_default_suppressions returned */
    SNAPSHOT_END,          /* empty */
};

/* Followed by `size` bytes, with no padding: the struct for the type, and then its tail. */
struct snapshot_record {
    uint32_t type;
    uint32_t size;
};

enum snapshot_reason {
    SNAPSHOT_AT_EXIT,
    SNAPSHOT_ON_REQUEST, /* `cgc report` or the call in cgc.h: live memory is shown too */
    SNAPSHOT_LEAK_CHECK, /* __lsan_do_*leak_check: silent unless something is lost */
    SNAPSHOT_ONE_BLOCK,  /* why one block is alive: one group, with a path if it is live */
    SNAPSHOT_AT_FAULT,   /* in protect mode, a bad call as it happens: one group */
    SNAPSHOT_MISUSE,     /* in protect mode, everything so far */
};

/* Tail: two strings, each ending in NUL. The program's name, and the working directory at start-up,
   from which relative file names in the settings count. */
struct snapshot_process {
    uint32_t pid;
    uint32_t reason;
};

/* An executable or library, loaded now or earlier. Tail: its absolute path, ending in NUL. */
struct snapshot_module {
    uint32_t id; /* from 1 to SNAPSHOT_MAX_MODULE, in any order */
    /* The start of its GNU build id, which shows whether the file has been replaced since. */
    uint32_t build_id_size; /* 0 if unknown */
    uint8_t build_id[20];
};

/* A place in a module: its id, and the address less the module's load bias (dlpi_addr). With
   module 0 it is a plain address. */
typedef uint64_t snapshot_place;
enum { SNAPSHOT_OFFSET_BITS = 48, SNAPSHOT_MAX_MODULE = 0xffff };

static inline snapshot_place snapshot_place_in(uint32_t module, uint64_t offset) {
    return module * (UINT64_C(1) << SNAPSHOT_OFFSET_BITS) | offset;
}

static inline uint32_t snapshot_place_module(snapshot_place place) {
    return (uint32_t)(place >> SNAPSHOT_OFFSET_BITS);
}

static inline uint64_t snapshot_place_offset(snapshot_place place) {
    return place & ((UINT64_C(1) << SNAPSHOT_OFFSET_BITS) - 1);
}

/* Tail: a snapshot_place for each return address, innermost first, without the library's own
   frames. */
struct snapshot_stack {
    uint32_t id; /* any but 0, which needs no record and stands for "no stack was recorded" */
};

enum snapshot_kind {
    SNAPSHOT_DIRECT,
    SNAPSHOT_INDIRECT,
    SNAPSHOT_LIVE,
    /* The rest are protect mode's. Their stack is that of a call of `free`. */
    SNAPSHOT_DOUBLE_FREE,
    SNAPSHOT_INVALID_FREE,
    SNAPSHOT_WRITE_AFTER_FREE,
    SNAPSHOT_DANGLING,
    SNAPSHOT_KINDS
};

static inline bool snapshot_kind_is_misuse(uint32_t kind) {
    return kind >= SNAPSHOT_DOUBLE_FREE;
}

static inline bool snapshot_reason_is_misuse(uint32_t reason) {
    return reason == SNAPSHOT_AT_FAULT || reason == SNAPSHOT_MISUSE;
}

/* Blocks of one kind from one stack. Groups come in any order, and those alike are added up. */
struct snapshot_group {
    uint64_t bytes; /* as the program asked for them */
    uint64_t blocks;
    uint32_t kind;
    uint32_t stack;
    /* For indirect leaks, the stack of the direct leak that they hang from, or 0. Suppressing that
       one suppresses these, as in LeakSanitizer. For misuse, where the block was allocated. */
    uint32_t owner_stack;
    uint32_t freed_stack; /* for a bad call, where the block had been freed before, or 0 */
};

enum snapshot_root {
    SNAPSHOT_ROOT_GLOBAL,       /* `place` is the word that holds the pointer */
    SNAPSHOT_ROOT_STACK,        /* of `thread` */
    SNAPSHOT_ROOT_REGISTER,     /* of `thread` */
    SNAPSHOT_ROOT_THREAD_LOCAL, /* of `thread` */
    SNAPSHOT_ROOT_MAPPING,      /* other memory; `place` is the word's plain address */
    SNAPSHOT_ROOT_KEPT,         /* the first block is a root itself: ignored or uncollectable */
    SNAPSHOT_ROOTS,
};

/* The shortest path to a block of the live group just before this record. Tail: its steps, from the
   block that the root points to, to the block in question. */
struct snapshot_path {
    snapshot_place place;
    uint32_t root;
    uint32_t thread;      /* kernel id, or 0 if unknown */
    char thread_name[16]; /* ends in NUL; may be empty */
};

/* One block on a path, or a run of blocks from one stack, such as the nodes of a list. */
struct snapshot_step {
    uint64_t bytes;  /* of the run's last block */
    uint64_t offset; /* where that block holds the pointer to the next step; 0 in the last step */
    uint64_t blocks; /* in the run */
    uint32_t stack;
    uint32_t unused;
};

#endif
