# shellcheck shell=sh
# Holds malloc blocks as integers
under python3 - <<'END'
import ctypes
libc = ctypes.CDLL(None)
libc.strdup.restype = ctypes.c_void_p
for turn in range(10):
    addresses = [libc.strdup(b"%d" % i * 200) for i in range(5000)]
    print(sum(len(ctypes.string_at(address)) for address in addresses))
    for address in addresses:
        libc.free(ctypes.c_void_p(address))
END
