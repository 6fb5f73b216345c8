/* Hands a snapshot to the `cgc` command, without the program seeing a descriptor or a child. */
#ifndef CGC_LEAK_DELIVERY_H
#define CGC_LEAK_DELIVERY_H

#include "base/snapshot_format.h"
#include "leak/buffer.h"

/* Runs `cgc render` with its text going to the log. */
enum render_status deliver_to_renderer(const struct buffer *snapshot);

/* Runs `cgc inspect` likewise. */
void deliver_to_inspector(const char *program, const char *search_path, bool is_preloaded);

/* Connects to the `cgc report` that waits under `token`. If its user may inspect this process, it
   is sent what `take` returns, unless that is NULL. */
void deliver_to_requester(uint32_t token, const struct buffer *(*take)(void *context),
                          void *context);

#endif
