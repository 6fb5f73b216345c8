/* Resumes reads, writes and the other calls that wait on one descriptor. */
#ifndef CGC_WORLD_TRANSFERS_H
#define CGC_WORLD_TRANSFERS_H

#include "world/broken_call.h"

/* POLLIN or POLLOUT for a call that waits on the descriptor in its first argument, else 0. */
short awaited_event(long number);
/* After EINTR. SA_RESTART does not apply to a socket that has a timeout. */
long resume_socket_call(const struct broken_call *broken, short event);
/* Moves the rest after `done` bytes, if only a signal would have cut the call short. */
long resume_short_transfer(const struct broken_call *broken, long done);

#endif
