"""Feeds damaged copies of a file to a command, which must neither crash nor accept half a file.

Usage: damage.py FILE COMMAND...
"""
import random
import subprocess
import sys
from pathlib import Path

ROUNDS = 60
ERROR = 2


def status_for(data):
    return subprocess.run(sys.argv[2:], input=data, capture_output=True, timeout=30).returncode


original = Path(sys.argv[1]).read_bytes().rstrip(b"\n")
chance = random.Random(1)
for _ in range(ROUNDS):
    length = chance.randrange(len(original))
    assert status_for(original[:length]) == ERROR, f"accepted the first {length} bytes"
    damaged = bytearray(original)
    position = chance.randrange(len(original))
    damaged[position] = chance.choice(b'\x00\x01\xff"\\[{-9')
    assert 0 <= status_for(damaged) <= ERROR, f"crashed on {damaged[position]} at {position}"
