/* With Boehm's collector this header renames the thread calls so that it hears of each thread.
   cgc finds threads by itself, so all that remains is the headers that such source expects. */
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
