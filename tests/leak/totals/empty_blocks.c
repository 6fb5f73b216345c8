/* Loses blocks of no size, and keeps one.
   Lost bytes/blocks: direct 0/5 indirect 0/0 */
#include "leak/leaking.h"

static void *volatile kept;

int main(void) {
    for (int i = 0; i < 6; i++)
        kept = malloc(0); // NOLINT(clang-analyzer-optin.portability.UnixAPI)
    return 0;
}
