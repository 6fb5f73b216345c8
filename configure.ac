AC_INIT([cgc], [0.1.0])
AC_CONFIG_SRCDIR([include/cgc.h])
AC_CONFIG_AUX_DIR([build-aux])
AM_INIT_AUTOMAKE([1.16 foreign subdir-objects tar-ustar -Wall -Wno-portability])
AM_SILENT_RULES([yes])

# Makefile.am chooses the optimisation level, so that a test can ask for -O0.
: "${CFLAGS=}" "${CXXFLAGS=}"
AC_PROG_CC
AC_PROG_CXX
AC_PROG_LN_S
AC_PROG_RANLIB
AM_PROG_AR
AC_CHECK_TOOL([OBJCOPY], [objcopy], [objcopy])
AC_SUBST([ARFLAGS], [cr])

AC_CHECK_DECL([__GLIBC__], [], [AC_MSG_ERROR([cgc needs Linux with glibc])],
    [#include <features.h>])
AC_CHECK_DECL([_dl_find_object], [], [AC_MSG_ERROR([cgc needs glibc 2.35 or later])],
    [#define _GNU_SOURCE
     #include <dlfcn.h>])
AC_CHECK_DECL([__LP64__], [], [AC_MSG_ERROR([cgc needs 64-bit pointers])])
AC_CHECK_DECL([__x86_64__], [],
    [AC_CHECK_DECL([__AARCH64EL__], [],
        [AC_MSG_ERROR([cgc needs an x86-64 or a little-endian AArch64 processor])])])
AM_CONDITIONAL([X86_64], [test "$ac_cv_have_decl___x86_64__" = yes])

AC_ARG_VAR([LIBRARY_CFLAGS], [C compiler flags for the libraries alone, such as a sanitizer])

AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [treat warnings as errors])])
WARNINGS="-Wall -Wextra"
AS_IF([test "$enable_werror" = yes], [WARNINGS="$WARNINGS -Werror"])
AC_SUBST([WARNINGS])

AC_ARG_WITH([libunwind],
    [AS_HELP_STRING([--without-libunwind], [take stack traces without libunwind])])
AS_IF([test "$with_libunwind" != no],
    [AC_CHECK_HEADERS([libunwind.h], [],
        [AS_IF([test "$with_libunwind" = yes], [AC_MSG_ERROR([libunwind.h was not found])])])])

AC_CONFIG_FILES([Makefile packaging/cgc.pc src/api/boehm/bdw-gc.pc])
AC_OUTPUT
