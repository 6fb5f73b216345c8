"""Builds a catalogue of records, sends it through JSON, and indexes and sorts it."""

import json
import sys
import zlib
from collections import defaultdict
from typing import Any


def record(number: int) -> dict[str, Any]:
    return {
        "id": number,
        "title": f"item {number * 7919 % 10007} of series {number % 97}",
        "tags": [f"tag{number * step % 501}" for step in range(1, 2 + number % 5)],
        "size": {"width": number * 0.5, "height": number % 1000 + 300},
    }


def digest(first: int, count: int) -> int:
    records = json.loads(json.dumps([record(first + i) for i in range(count)]))
    index = defaultdict(list)
    for each in records:
        for word in each["title"].split() + each["tags"]:
            index[word].append((each["size"]["height"], each["id"]))
    lines = [f"{word}: {sorted(places)[:5]}" for word, places in sorted(index.items())]
    return zlib.crc32("\n".join(lines).encode())


def main() -> None:
    count = int(15000 * float(sys.argv[1])) + 1
    print("checksum", sum(digest(batch * count, count) for batch in range(6)))


main()
