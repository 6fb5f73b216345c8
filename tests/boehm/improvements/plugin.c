/* A library for dlopen, with data and with thread-local storage that glibc takes from malloc. */

static __thread void *storage[1024];
void *plugin_data[1 << 16];

void **thread_storage(void) {
    return storage;
}
