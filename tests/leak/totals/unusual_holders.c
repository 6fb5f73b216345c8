/* Leaves the only pointers with epoll, in a pipe, and in read-only and shared mappings.
   Not for valgrind, which looks in only the last of these.
   Lost bytes/blocks: direct 5/1 indirect 0/0 */
#include "leak/leaking.h"

#include <sys/epoll.h>
#include <sys/mman.h>
#include <unistd.h>

static void hold_in_mapping(int sharing, int rights) {
    void **words = mmap(NULL, 4096, PROT_READ | PROT_WRITE, sharing | MAP_ANONYMOUS, -1, 0);
    REQUIRE(words != MAP_FAILED);
    words[9] = malloc(100);
    REQUIRE(mprotect(words, 4096, rights) == 0);
}

int main(void) {
    int ends[2];
    REQUIRE(pipe(ends) == 0);
    struct epoll_event event = {.events = EPOLLIN, .data.ptr = malloc(200)};
    REQUIRE(epoll_ctl(epoll_create1(0), EPOLL_CTL_ADD, ends[0], &event) == 0);
    void *message = malloc(300);
    REQUIRE(write(ends[1], &message, sizeof message) == sizeof message);
    hold_in_mapping(MAP_PRIVATE, PROT_READ);
    hold_in_mapping(MAP_SHARED, PROT_READ | PROT_WRITE);
    use(malloc(5));
    return 0;
}
