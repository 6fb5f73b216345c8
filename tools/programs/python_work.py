"""Work for the Python interpreter: parsing, compression, threads, a database and an event loop."""

import ast
import asyncio
import hashlib
import inspect
import json
import re
import sqlite3
import zlib
from concurrent.futures import ThreadPoolExecutor


def round_trip(seed: int) -> str:
    rows = [{"id": i, "text": f"row {i * seed} " * (i % 90)} for i in range(1500)]
    text = zlib.decompress(zlib.compress(json.dumps(rows).encode(), 1)).decode()
    words = re.findall(r"\d+7\b", text) + [row["text"] for row in json.loads(text)]
    return hashlib.sha256("".join(sorted(words)).encode()).hexdigest()


async def delayed(number: int) -> int:
    await asyncio.sleep(0.001 * (number % 7))
    return len(bytearray(number * 50))


async def gather() -> int:
    return sum(await asyncio.gather(*map(delayed, range(500))))


trees = [ast.parse(inspect.getsource(module)) for module in (ast, inspect)]
with ThreadPoolExecutor(3) as pool:
    digests = list(pool.map(round_trip, range(1, 7)))
database = sqlite3.connect(":memory:")
database.execute("create table nodes(kind)")
for tree in trees:
    kinds = ([type(node).__name__] for node in ast.walk(tree))
    database.executemany("insert into nodes values(?)", kinds)
print(digests, asyncio.run(gather()))
print(database.execute("select kind, count(*) from nodes group by kind").fetchall())
