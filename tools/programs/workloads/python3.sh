# shellcheck shell=sh
# Parses, compresses and queries, with threads and asyncio
under python3 "$PROGRAMS/python_work.py"
