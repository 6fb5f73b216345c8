# shellcheck shell=sh
# Reads debug information and disassembles
c_functions 300 >work.c
gcc -g -shared -fPIC work.c -o work.so
under gdb -nx -batch -ex 'info functions' -ex 'info scope f200' -ex 'disassemble /s f7' work.so
