/* Loses a block in a signal handler.
   Lost bytes/blocks: direct 55/1 indirect 0/0 */
#include "leak/leaking.h"

#include <signal.h>

static void handler(int number) {
    (void)number;
    use(malloc(55));
}

int main(void) {
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = handler}, NULL);
    return raise(SIGUSR1);
}
