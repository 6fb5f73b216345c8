/* A stream that no other cgc writes to while it is open, so that the reports of processes that
   share a file, pipe or terminal do not interleave. */
#ifndef CGC_CLI_EXCLUSIVE_STREAM_H
#define CGC_CLI_EXCLUSIVE_STREAM_H

#include "cli/common.h"

FILE *open_exclusive_stream(int descriptor);
/* Leaves the descriptor open. False, with errno set, if any write failed. */
bool close_exclusive_stream(FILE *stream);

#endif
