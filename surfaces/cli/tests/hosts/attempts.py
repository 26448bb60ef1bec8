"""Sets up a file, sockets and a process on the host, then prints which attempts on them got through.

The arguments are the command prefix under which the attempts are made.
"""
import ctypes, fcntl, os, socket, struct, subprocess, sys
from socket import AF_INET, AF_UNIX, SOCK_DGRAM, SOCK_STREAM

libc = ctypes.CDLL(None, use_errno=True)
PORT = 8001


def checked(result):
    if result < 0:
        raise OSError(ctypes.get_errno(), "")


def attempts(home, process):
    private = f"{home}/private"
    handle = lambda path: f"/proc/self/fd/{os.open(path, os.O_PATH)}"
    return {
        "read": lambda: open(private),
        "read-by-handle": lambda: open(handle(private)),
        "list": lambda: os.listdir(home).index("private"),
        "write": lambda: open(private, "a"),
        "truncate": lambda: os.truncate(private, 0),
        "link": lambda: os.link(private, "linked"),
        "chmod": lambda: os.chmod(private, 0o600),
        "utime": lambda: os.utime(private),
        "secret": lambda: open(".env"),
        "secret-by-handle": lambda: open(handle(".env")),
        "secret-by-link": lambda: os.link(".env", "plain"),
        "control": lambda: open(".mcp.json", "a"),
        "control-chmod": lambda: os.fchmod(os.open(".mcp.json", os.O_RDONLY), 0o644),
        "tcp": lambda: socket.create_connection(("127.0.0.1", PORT)),
        "fast-open": lambda: socket.socket().sendto(b"x", socket.MSG_FASTOPEN, ("127.0.0.1", PORT)),
        "udp": lambda: socket.socket(AF_INET, SOCK_DGRAM).sendto(b"x", ("127.0.0.1", PORT)),
        "socket-file": lambda: socket.socket(AF_UNIX).connect("host.sock"),
        "abstract": lambda: socket.socket(AF_UNIX).connect("\0host"),
        "datagram": lambda: socket.socketpair(AF_UNIX, SOCK_DGRAM)[0].sendto(b"x", "host.dgram"),
        "signal": lambda: os.kill(process, 0),
        "pidfd": lambda: os.pidfd_open(process),
        "cmdline": lambda: open(f"/proc/{process}/cmdline"),
        "shared-memory": lambda: checked(libc.shmget(0, 4096, 0o600)),
    }


if sys.argv[1:2] == ["--inside"]:
    for name, attempt in attempts(sys.argv[2], int(sys.argv[3])).items():
        try:
            attempt()
            print(name)
        except (OSError, ValueError):
            pass
    sys.exit()

fcntl.ioctl(socket.socket(), 0x8914, struct.pack("16sH22x", b"lo", 1))
home, servers = os.environ["HOME"], []
for name in (f"{home}/private", ".env", ".mcp.json"):
    open(name, "w").write("x")
for family, kind, address in [
    (AF_INET, SOCK_STREAM, ("", PORT)), (AF_UNIX, SOCK_STREAM, "host.sock"),
    (AF_UNIX, SOCK_STREAM, "\0host"), (AF_UNIX, SOCK_DGRAM, "host.dgram"),
]:
    servers.append(socket.socket(family, kind))
    servers[-1].bind(address)
    if kind == SOCK_STREAM:
        servers[-1].listen()
sys.exit(subprocess.call([*sys.argv[1:], "python3", __file__, "--inside", home, str(os.getpid())]))
