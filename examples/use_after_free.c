/* An ordinary program that keeps using a session after it has been freed. */
#include <stdio.h>
#include <stdlib.h>

struct session {
    long id, expiry;
    const char *user;
};

static struct session *log_in(const char *user) {
    struct session *session = malloc(sizeof *session);
    if (!session)
        abort();
    *session = (struct session){.user = user};
    return session;
}

int main(void) {
    struct session *volatile stale = log_in("guest");
    free(stale);
    struct session *other = log_in("administrator");
    // NOLINTNEXTLINE(clang-analyzer-unix.Malloc): the bug that this example is about
    printf("the closed session belongs to: %s\n", stale->user ? stale->user : "nobody");
    free(other);
    return 0;
}
