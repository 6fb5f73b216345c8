# Builds the workloads into the current folder; tools/bench runs it. Each collector workload is
# compiled once, against Boehm's gc.h, and linked twice: libgc/NAME and cgc/NAME. inline/NAME is
# compiled against cgc's headers.
# CGC_LIBDIR is the folder that holds libcgc.so.

here := $(dir $(lastword $(MAKEFILE_LIST)))
# Without -fno-builtin-* the compiler removes a malloc and its free when it can see both.
CFLAGS = -std=gnu11 -O2 -g -Wall -Wextra -Werror -pthread \
	$(addprefix -fno-builtin-,malloc calloc realloc free)
collector_support = objects/support/main.o objects/support/start_collector.o

.SECONDARY:

objects/%.o: $(here)%.c $(wildcard $(here)support/*.h)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) -c -o $@ $<

measure: objects/support/measure.o
	$(CC) -static -o $@ $^

malloc/%: objects/allocator/%.o objects/support/main.o
	@mkdir -p $(@D)
	$(CC) -pthread -o $@ $^

malloc/containers: $(here)allocator/containers.cc objects/support/main.o
	@mkdir -p $(@D)
	$(CXX) -std=c++17 -O2 -g -Wall -Wextra -Werror -o $@ $^

libgc/%: objects/collector/%.o $(collector_support)
	@mkdir -p $(@D)
	$(CC) -pthread -o $@ $^ -lgc

cgc/%: objects/collector/%.o $(collector_support) $(CGC_LIBDIR)/libcgc.so
	@mkdir -p $(@D)
	$(CC) -pthread -o $@ $(filter %.o,$^) -L$(CGC_LIBDIR) -Wl,-rpath,$(CGC_LIBDIR) -lcgc

inline/%: $(here)collector/%.c $(collector_support) $(CGC_LIBDIR)/libcgc.so \
		$(wildcard $(here)support/*.h) $(here)../include/cgc/cgc_inline.h
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) -I$(here)../include/cgc -o $@ $(filter %.c %.o,$^) -L$(CGC_LIBDIR) \
		-Wl,-rpath,$(CGC_LIBDIR) -lcgc

# The programs that can run on movable objects are compiled for each collector.
lisp_sources = $(wildcard $(here)../examples/lisp/*.[ch])
libgc/lisp cgc/lisp: $(lisp_sources)
libgc/survivors cgc/survivors: $(here)movable/survivors.c

libgc/lisp libgc/survivors:
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) -DON_BOEHM -o $@ $(filter %.c,$^) -lgc

cgc/lisp cgc/survivors: $(CGC_LIBDIR)/libcgc.so
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) -I$(here)../include -o $@ $(filter %.c,$^) -L$(CGC_LIBDIR) \
		-Wl,-rpath,$(CGC_LIBDIR) -lcgc
