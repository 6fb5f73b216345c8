"""Drives the redis workload: one loopback connection that sends a prepared stream of commands."""

import socket
import time
from collections.abc import Iterator
from contextlib import suppress
from math import ceil
from pathlib import Path
from random import Random
from threading import Thread

HOST = "127.0.0.1"
START_SECONDS = 10
REPLY_SECONDS = 60


def commands(scale: float) -> Iterator[str]:
    random = Random(1)
    keys = ceil(30000 * scale)
    for number in range(ceil(120000 * scale)):
        key = random.randrange(keys)
        text = "v" * (8 << random.randrange(6))
        yield f"SET page:{key} {text}"
        yield f"APPEND page:{random.randrange(keys)} {text[:40]}"
        yield f"HSET user:{key} field{number % 7} {text} seen {number}"
        yield f"ZADD scores:{key % 16} {number} player{key}"
        yield f"LPUSH queue:{key % 64} a{number} b{number} c{number} d{number}"
        yield f"LTRIM queue:{key % 64} 0 200"
        if number % 4 == 0:
            yield f"DEL page:{key} user:{random.randrange(keys)}"
    yield "QUIT"


def encode(command: str) -> str:
    words = command.split()
    return f"*{len(words)}\r\n" + "".join(f"${len(word)}\r\n{word}\r\n" for word in words)


def prepare(folder: Path, scale: float) -> None:
    with socket.create_server((HOST, 0)) as probe:
        port = probe.getsockname()[1]
    (folder / "redis.conf").write_text(f'bind {HOST}\nsave ""\nport {port}\n')
    with open(folder / "commands", "w", newline="") as file:
        file.writelines(map(encode, commands(scale)))


def connect(folder: Path) -> socket.socket:
    """Waits for our server to say that it has the port, so that no other is ever written to."""
    deadline = time.monotonic() + START_SECONDS
    while b"Ready to accept connections" not in (folder / "stdout").read_bytes():
        if time.monotonic() > deadline:
            raise TimeoutError
        time.sleep(0.001)
    port = int((folder / "redis.conf").read_text().split()[-1])
    return socket.create_connection((HOST, port), REPLY_SECONDS)


def send_commands(connection: socket.socket, folder: Path) -> None:
    # If the server dies, the thread that reads the replies finds out and reports it.
    with suppress(OSError), open(folder / "commands", "rb") as file:
        connection.sendfile(file)


def replay(folder: Path) -> None:
    with connect(folder) as connection:
        Thread(target=send_commands, args=(connection, folder), daemon=True).start()
        (folder / "replies").write_bytes(connection.makefile("rb").read())
    with connect(folder) as connection:
        connection.sendall(b"SHUTDOWN NOSAVE\r\n")
