# shellcheck shell=sh
# Compresses and expands with four threads
records 400000 >input
under xz -T4 -1 --block-size=500K -k input
cksum input.xz
under xz -T4 -dc input.xz
