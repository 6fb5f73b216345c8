# shellcheck shell=sh
# Formats 600 functions
c_functions 600 >work.c
under clang-format work.c
