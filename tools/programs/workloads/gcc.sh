# shellcheck shell=sh
# Compiles and links 60 functions at -O2
c_functions 60 >work.c
under gcc -O2 -shared -fPIC work.c -o work.so
cksum work.so
