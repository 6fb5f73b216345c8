"""Runs the victim under a seccomp filter that asks this process about every system call."""

import collections
import ctypes
import fcntl
import os
import re
import select
import signal
import socket
import struct
import subprocess
import time

OWN_CALL = 0x63676321  # as in victim.c
HANG_SECONDS = 60
RECEIVE, SEND, CONTINUE = 0xC0502100, 0xC0182101, 1
NOTIFICATION = struct.Struct("QIIiIQ6Q")

MACROS = subprocess.check_output(
    os.environ.get("CC", "cc") + " -dM -E -include sys/syscall.h - </dev/null",
    shell=True, text=True)
NUMBERS = {name: int(number) for name, number in re.findall(r"__NR_(\w+) (\d+)", MACROS)}
NAMES = {number: name for name, number in NUMBERS.items()}

# Calls that do many jobs, and the argument that says which.
REQUESTS = {"ioctl": 1, "fcntl": 1, "futex": 1, "prctl": 0, "madvise": 2, "mprotect": 2,
            "getsockopt": 2, "setsockopt": 2}
READS = {"read", "pread64", "getdents64"}
ENDINGS = {"exit", "exit_group", "rt_sigreturn"}

# `call` fails with `error` from its `first` occurrence to its `last`.
Fault = collections.namedtuple("Fault", "call error first last", defaults=(0, float("inf")))


class Unsupported(Exception):
    """The kernel, an emulator or a container does not offer such a filter."""


def install_filter(channel):
    """Only the call that hands the listener over, and the victim's own, pass without asking."""
    load, jump_if_equal, answer, allow, notify = 0x20, 0x15, 0x06, 0x7FFF0000, 0x7FC00000
    steps = [(load, 0, 0, 56), (jump_if_equal, 4, 0, OWN_CALL),
             (load, 0, 0, 0), (jump_if_equal, 0, 3, NUMBERS["sendmsg"]),
             (load, 0, 0, 16), (jump_if_equal, 0, 1, channel.fileno()),
             (answer, 0, 0, allow), (answer, 0, 0, notify)]
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
    no_new_privileges, set_filter, new_listener = 38, 1, 8
    libc = ctypes.CDLL(None)
    libc.prctl(no_new_privileges, *map(ctypes.c_long, (1, 0, 0, 0)))
    listener = libc.syscall(*map(ctypes.c_long, (NUMBERS["seccomp"], set_filter, new_listener)),
                            struct.pack("HP", len(steps), ctypes.addressof(code)))
    socket.send_fds(channel, [b"."], [listener])


def path_at(thread, address):
    with open(f"/proc/{thread}/mem", "rb", buffering=0) as memory:
        memory.seek(address)
        return memory.read(256).partition(b"\0")[0].decode()


def describe(thread, name, arguments):
    """Tells apart the uses of one call, in words that are the same from run to run."""
    if name in REQUESTS:
        return f"{name} {arguments[REQUESTS[name]] & 0xFFFFFFFF:#x}"
    if name == "openat":
        path = path_at(thread, arguments[1])
    elif name in READS:
        path = os.readlink(f"/proc/{thread}/fd/{arguments[0] & 0xFFFFFFFF}")
    else:
        return name
    return name + " " + re.sub(r"\d+", "N", os.path.basename(path))


class Run:
    """Leaves `calls`, a count of the library's; `injected`; and `status`, None after a hang."""

    def __init__(self, command, environment, output, faults):
        self.program, self.faults = os.path.realpath(command[0]), faults
        self.calls, self.injected, self.armed = collections.Counter(), 0, False
        ours, theirs = socket.socketpair()
        self.pid = os.fork()
        if self.pid == 0:
            try:
                os.setpgid(0, 0)
                os.dup2(output.fileno(), 1)
                os.dup2(output.fileno(), 2)
                install_filter(theirs)
                os.execve(command[0], command, environment)
            finally:
                os._exit(127)
        theirs.close()
        with ours:
            listeners = socket.recv_fds(ours, 1, 1)[1]
        finished = listeners and self.supervise(listeners[0])
        os.killpg(self.pid, signal.SIGKILL)
        status = os.waitstatus_to_exitcode(os.waitpid(self.pid, 0)[1])
        if not listeners:
            raise Unsupported
        os.close(listeners[0])
        self.status = status if finished else None

    def supervise(self, listener):
        deadline = time.monotonic() + HANG_SECONDS
        with open(os.pidfd_open(self.pid), "rb", buffering=0) as ended:
            while time.monotonic() < deadline:
                ready = select.select([listener, ended], [], [], 1)[0]
                if ended in ready:
                    return True
                try:
                    if ready and self.is_asked(listener):
                        self.answer(listener)
                except FileNotFoundError:
                    pass  # a signal has withdrawn the call, which will be made again
        return False

    @staticmethod
    def is_asked(listener):
        """The listener is also ready when no process is left."""
        state = select.poll()
        state.register(listener, select.POLLIN)
        return any(events & select.POLLIN for _, events in state.poll(0))

    def answer(self, listener):
        request = bytearray(NOTIFICATION.size)
        fcntl.ioctl(listener, RECEIVE, request)
        identity, thread, _, number, _, _, *arguments = NOTIFICATION.unpack(request)
        try:
            error = self.judge(thread, NAMES[number], arguments)
        except OSError:
            error = 0  # the thread or the descriptor has gone
        flags = 0 if error else CONTINUE
        fcntl.ioctl(listener, SEND, struct.pack("QqiI", identity, 0, -error, flags))

    def judge(self, thread, name, arguments):
        if name == "getpriority" and arguments[0] == OWN_CALL:
            self.armed = bool(arguments[1])
            return 0
        if not self.armed or name in ENDINGS or os.readlink(f"/proc/{thread}/exe") != self.program:
            return 0
        call = describe(thread, name, arguments)
        occurrence = self.calls[call]
        self.calls[call] += 1
        for fault in self.faults:
            if fault.call == call and fault.first <= occurrence <= fault.last:
                self.injected += 1
                return fault.error
        return 0
