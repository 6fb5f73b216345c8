/* Uses the parts of libc that keep memory for themselves.
   Lost bytes/blocks: direct 0/0 indirect 0/0 */
#include "leak/leaking.h"

#include <dlfcn.h>
#include <iconv.h>
#include <locale.h>
#include <pthread.h>
#include <pwd.h>
#include <regex.h>
#include <string.h>
#include <time.h>

static void *use_libc(void *result) {
    use(strerror(12345));
    REQUIRE(!dlopen("libno-such-library.so", RTLD_NOW));
    REQUIRE(dlerror());
    return result;
}

int main(void) {
    setlocale(LC_ALL, "C.UTF-8");
    time_t now = time(NULL);
    printf("%s", asctime(localtime(&now)));
    use(getpwuid(0));
    for (int i = 0; i < 3; i++)
        setenv("GREETING", i % 2 ? "hello" : "goodbye", 1);
    iconv_t converter = iconv_open("UTF-16", "ISO-8859-2");
    if (converter != (iconv_t)-1)
        iconv_close(converter);
    regex_t pattern;
    REQUIRE(regcomp(&pattern, "a+(b|c)*", REG_EXTENDED) == 0);
    regfree(&pattern);
    use(dlopen("libm.so.6", RTLD_NOW));
    use(tmpfile());
    use_libc(NULL);
    pthread_t thread;
    REQUIRE(pthread_create(&thread, NULL, use_libc, NULL) == 0);
    return pthread_join(thread, NULL);
}
