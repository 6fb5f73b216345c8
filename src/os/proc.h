/* Reads /proc without allocating from the heap and without a cancellation point. */
#ifndef CGC_OS_PROC_H
#define CGC_OS_PROC_H

#include <sys/types.h>

#include "os/meta.h"

int proc_open(const char *path);
void proc_close(int descriptor);
/* Replaces `text`, an array of char, with the whole file and a NUL. */
bool proc_read(const char *path, struct meta_array *text);
/* The same for a file in a thread's folder. */
bool proc_read_thread(pid_t thread, const char *name, struct meta_array *text);
/* Visits the entries of a folder whose names are numbers, until `visit` returns false. False if
   it did, or if the folder could not be read to its end. */
bool proc_list(const char *path, bool (*visit)(void *context, int number), void *context);

/* The process's resident memory; 0 without /proc. One caller at a time. */
size_t proc_resident_bytes(void);
/* The number after `name` in the status file, or -1. One caller at a time. */
long proc_status_number(const char *name);
/* How many threads the process has, with no descriptor opened; 0 without /proc. */
size_t proc_thread_count(void);
/* With no descriptor opened. True only while the kernel still lists the thread. */
bool proc_thread_has_exited(pid_t thread);
/* False for a thread that has exited, and for the kernel's own workers. */
bool proc_thread_runs_program(pid_t thread);

#endif
