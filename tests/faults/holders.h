/* Live blocks, each with its only pointer in a different sort of place. */
#ifndef FAULTS_HOLDERS_H
#define FAULTS_HOLDERS_H

#include "support/memory.h"

/* As its sixth argument, this takes a system call past the supervisor. */
enum { OWN_CALL = 0x63676321 };
enum { HELD_SIZE = 200, HELD_FILL = 0x5a };

typedef void *allocator(size_t size);

/* Globals, a private mapping, and threads that wait in system calls. Every cycle sees these. */
void hold_in_memory(allocator *allocate);
/* Shared mappings, pipes, sockets, epoll and timers. Cycles over malloc blocks see these too. */
void hold_outside(void);
/* A page that cannot be read. Only the rescue pass sees this. */
void hold_out_of_sight(void);
/* A POSIX message queue, whose message the kernel does not show. */
void hold_in_a_queue(bool holds_block);

/* Makes one of the threads' calls return. */
void end_a_wait(void);
/* Sleeps briefly, whatever calls fail. */
void nap(void);

/* Calls `visit` with each held block and the name of its place. */
void visit_held_blocks(void (*visit)(void *block, const char *place));

#endif
