/* In C or C++: keeps a list among 200 MB of garbage. Succeeds if it survives in a small heap. */
#include <cgc.h>

struct node {
    struct node *next;
    void *payload;
    int value;
};

int main(void) {
    struct node *list = NULL;
    for (int i = 0; i < 200000; i++) {
        struct node *node = (struct node *)GC_malloc(sizeof *node);
        node->payload = GC_malloc(1000);
        node->next = list;
        node->value = i;
        list = i % 1000 ? list : node;
    }
    int expected = 200000;
    for (; list && list->value == expected - 1000; list = list->next)
        expected = list->value;
    return expected != 0 || GC_get_gc_no() == 0 || GC_get_heap_size() > 50000000;
}
