# shellcheck shell=sh
# Compresses with four threads and expands
records 400000 >input
under zstd -q -T4 -7 -B512K input
cksum input.zst
under zstd -dc input.zst
