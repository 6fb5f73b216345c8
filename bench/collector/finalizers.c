/* Opens handles that have finalizers, amid ordinary garbage. It closes a quarter by hand and
   drops the rest. A handle finalized early, or too few finalized at all, is a failure. */
#include "../support/collected.h"

struct handle {
    struct cell *pending;
    int closed;
};

static size_t finalized;

static void finalize(void *object, void *unused) {
    (void)unused;
    struct handle *handle = object;
    handle->closed = 1;
    __atomic_fetch_add(&finalized, 1, __ATOMIC_RELAXED);
}

static struct handle *open_handle(uint64_t number) {
    struct handle *handle = new_object(sizeof *handle);
    for (size_t i = 0; i < 4; i++)
        handle->pending = cons(number + i, handle->pending);
    GC_REGISTER_FINALIZER(handle, finalize, NULL, NULL, NULL);
    return handle;
}

uint64_t workload(void) {
    uint64_t random = 12, sum = 0;
    size_t count = scaled(20000), dropped = 0;
    struct handle **handles = new_object(count * sizeof(void *));
    for (size_t left = scaled(1200000); left; left--) {
        struct handle **slot = &handles[random_below(&random, count)];
        if (*slot) {
            if ((*slot)->closed)
                fail("a reachable handle was finalized");
            sum = fold_list(sum, (*slot)->pending);
            if (left % 4 == 0)
                GC_REGISTER_FINALIZER(*slot, NULL, NULL, NULL, NULL);
            else
                dropped++;
        }
        *slot = open_handle(left);
    }
    GC_gcollect();
    GC_invoke_finalizers();
    if (__atomic_load_n(&finalized, __ATOMIC_RELAXED) < dropped - dropped / 10)
        fail("more than a tenth of the dropped handles were never finalized");
    return sum;
}
