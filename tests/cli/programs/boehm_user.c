/* Linked with Boehm's library, prints the file that each of its calls really goes to. */
#include <dlfcn.h>
#include <stdio.h>

void *GC_malloc(size_t size);
void GC_gcollect(void);

static void print_home(void *function) {
    Dl_info found;
    puts(dladdr(function, &found) ? found.dli_fname : "nowhere");
}

int main(void) {
    print_home(GC_malloc);
    print_home(GC_gcollect);
    void *block = GC_malloc(100);
    GC_gcollect();
    return block == NULL;
}
