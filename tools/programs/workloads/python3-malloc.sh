# shellcheck shell=sh
# The same with PYTHONMALLOC=malloc
PYTHONMALLOC=malloc under python3 "$PROGRAMS/python_work.py"
