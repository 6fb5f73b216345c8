/* Loses the head of a list that is too long to follow by recursion.
   Lost bytes/blocks: direct 24/1 indirect 2399976/99999 */
#include "leak/leaking.h"

int main(void) {
    void *head = NULL;
    for (int i = 0; i < 100000; i++)
        head = parent_of(head, 24);
    return 0;
}
