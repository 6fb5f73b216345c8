/* Asking a live process for a snapshot, as base/snapshot_format.h lays down. */
#ifndef CGC_CLI_REQUEST_H
#define CGC_CLI_REQUEST_H

#include <stddef.h>
#include <sys/types.h>

char *request_snapshot(pid_t pid, size_t *size);

#endif
