# One non-recursive build; each area adds its targets in a fragment of its own. The build tree has
# the layout of an installation: bin/cgc, lib/libcgc.so, lib/libcgc.a and lib/cgc/libgc.so.1.

AM_CPPFLAGS = -D_GNU_SOURCE -I$(srcdir)/include -I$(srcdir)/src -I$(srcdir)/tests
common_cflags = -std=gnu11 -O2 -g -pthread $(WARNINGS)

# The defaults suit a test: linked with the library in the build tree, and compiled so that no
# allocation is optimised away. Everything that is installed sets its own flags.
AM_CFLAGS = $(common_cflags) -fno-builtin
AM_CXXFLAGS = -std=gnu++17 -O2 -g -pthread $(WARNINGS) -fno-builtin
AM_LDFLAGS = -Wl,--no-as-needed -Wl,-rpath,'$(abs_builddir)/lib'
LDADD = $(check_library) lib/libcgc.so

.DELETE_ON_ERROR:

bin_PROGRAMS =
noinst_PROGRAMS =
noinst_LIBRARIES =
check_PROGRAMS =
check_LIBRARIES =
dist_man_MANS =
EXTRA_PROGRAMS =
TESTS =
CLEANFILES =
EXTRA_DIST = LICENSE CHANGELOG.md docs/report.png .ci/run .clang-format .clang-tidy

include src/library.am
include src/leak/leak.am
include src/api/boehm/boehm.am
include src/cli/cli.am
include src/link.am
include packaging/packaging.am

include tests/support/support.am
include tests/core/tests.am
include tests/movable/tests.am
include tests/hazards/tests.am
include tests/leak/tests.am
include tests/pauses/tests.am
include tests/protect/tests.am
include tests/boehm/tests.am
include tests/cli/tests.am
include tests/faults/tests.am
include tests/install/tests.am
include tests/docs/tests.am
include bench/bench.am

# These folders go into the tarball whole, so headers, scripts and data need no list.
dist_folders = $(notdir $(wildcard $(addprefix $(srcdir)/,bench docs examples include src tests tools)))
dist-hook:
	cd $(srcdir) && find $(dist_folders) -type f -not -name '*.[oa]' -not -name '.*' \
	    -not -path '*/.deps/*' -not -path '*/__pycache__/*' -not -name '*.log' -not -name '*.trs' \
	    -not -name '*.pc' -exec grep -Il '' {} + | xargs cp -fp --parents -t '$(abs_builddir)/$(distdir)'
