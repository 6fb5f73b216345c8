# shellcheck shell=sh
# Merges 400,000 lines with threads and temporary files
records 400000 >input
under sort --parallel=2 -S 24M -T . -k2,2 -k3,3n input
