# shellcheck shell=sh
# 900 digits of pi and e
echo 'scale = 900; 4 * a(1); e(1)' | under bc -l
