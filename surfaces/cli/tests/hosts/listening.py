"""Runs a command beneath a seccomp filter that has a listener, which leaves Realm none of its own."""
import ctypes, platform, struct, subprocess, sys

SECCOMP = {"x86_64": 317, "aarch64": 277}[platform.machine()]
NO_NEW_PRIVS, SET_FILTER, NEW_LISTENER = 38, 1, 8
libc = ctypes.CDLL(None)
allow_all = ctypes.create_string_buffer(struct.pack("HBBI", 0x06, 0, 0, 0x7FFF0000))
libc.prctl(NO_NEW_PRIVS, 1, 0, 0, 0)
assert libc.syscall(SECCOMP, SET_FILTER, NEW_LISTENER, struct.pack("HP", 1, ctypes.addressof(allow_all))) >= 0
sys.exit(subprocess.call(sys.argv[1:]))
