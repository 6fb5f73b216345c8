/* Keeps a few nodes of a seeded random graph with many cycles.
   Not for valgrind, which counts a cycle as direct when a newer block points into its middle.
   Lost bytes/blocks: direct 228224/7132 indirect 307104/9597 */
#include "leak/leaking.h"

enum { NODES = 20000, EDGES = 21000, KEPT = 200, WORDS = 4 };

static void *volatile kept[KEPT];

int main(void) {
    unsigned short seed[3] = {1, 2, 3};
    void ***nodes = (void ***)leaf(NODES * sizeof *nodes);
    for (int i = 0; i < NODES; i++)
        nodes[i] = leaf(WORDS * sizeof(void *));
    for (int i = 0; i < EDGES; i++) {
        long from = nrand48(seed) % NODES, to = nrand48(seed) % NODES;
        nodes[from][i % WORDS] = nodes[to];
        if (i % 5 == 0)
            nodes[to][i % WORDS] = nodes[from];
    }
    for (int i = 0; i < KEPT; i++)
        kept[i] = nodes[i];
    free(nodes);
    return 0;
}
