# shellcheck shell=sh
# Four threads store and fetch for 40 connections
serve memcached -l 127.0.0.1 -p "$PORT" -t 4 -m 256 -u nobody
python3 - <<'END'
import os, socket, zlib
from concurrent.futures import ThreadPoolExecutor

def client(number):
    with socket.create_connection(("127.0.0.1", int(os.environ["PORT"]))) as connection:
        stream, digest = connection.makefile("rwb"), 0
        for i in range(300):
            key, value = b"%d.%d" % (number, i), b"%d" % i * (i * 7 + 1)
            stream.write(b"set %s 0 0 %d noreply\r\n%s\r\nget %s\r\n" % (key, len(value), value, key))
            stream.flush()
            for line in range(3):
                digest = zlib.crc32(stream.readline(), digest)
        return digest

print(list(ThreadPoolExecutor(8).map(client, range(40))))
END
