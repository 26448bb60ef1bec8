"""Prints what ordinary and odd calls give. The deputy must give what the kernel does."""
import errno, os, shutil, socket, struct


def show(name, call, *arguments):
    shutil.rmtree("stage", ignore_errors=True)
    os.makedirs("stage/folder")
    os.chdir("stage")
    os.mkdir("empty")
    open("file", "w").close()
    for target in ["folder", "file", "none", "to-loop"]:
        os.symlink(target, "to-" + target.removeprefix("to-"))
    try:
        result = call(*arguments)
    except OSError as error:
        result = errno.errorcode[error.errno]
    print(name, arguments, result, sorted(os.listdir()))
    os.chdir("..")


def opener(flags):
    return lambda path: os.close(os.open(path, flags))


def unix():
    return socket.socket(socket.AF_UNIX)


CREATE = os.O_CREAT | os.O_WRONLY
FLAGS = [0, os.O_WRONLY, CREATE, CREATE | os.O_EXCL, CREATE | os.O_NOFOLLOW, os.O_NOFOLLOW, os.O_DIRECTORY | os.O_NOFOLLOW]
CALLS = {f"open {flags:o}": opener(flags) for flags in FLAGS} | {
    "mkdir": os.mkdir,
    "rmdir": os.rmdir,
    "unlink": os.unlink,
    "mkfifo": os.mkfifo,
    "symlink": lambda path: os.symlink("x", path),
    "link": lambda path: os.link("file", path),
    "rename from": lambda path: os.rename(path, "moved"),
    "rename to": lambda path: os.rename("empty", path),
    "truncate": lambda path: os.truncate(path, 0),
    "bind": lambda path: unix().bind(path),
}
for name, call in CALLS.items():
    for path in "folder folder/ folder/. folder/.. file file/ file/x to-folder to-folder/ to-file to-none to-none/ to-loop new new/ new/x/".split():
        show(name, call, path)


def modes(umask, has_default_acl):
    os.umask(umask)
    if has_default_acl:
        entries = [struct.pack("<HHi", tag, rights, -1) for tag, rights in [(1, 7), (4, 7), (32, 0)]]
        try:
            os.setxattr(".", "system.posix_acl_default", struct.pack("<I", 2) + b"".join(entries))
        except OSError as error:
            print("this file system has no ACLs:", error)
    os.mkdir("made")
    files = [os.open("new", CREATE, 0o666), os.open(".", os.O_TMPFILE | os.O_RDWR, 0o666), "made"]
    return [oct(os.stat(file).st_mode) for file in files]


for umask in [0, 0o27]:
    for has_default_acl in [False, True]:
        show("modes", modes, umask, has_default_acl)


def unnamed():
    server = socket.socket(socket.AF_UNIX, socket.SOCK_STREAM, socket.AF_UNIX)
    server.bind("")
    server.listen()
    unix().connect(server.getsockname())
    return len(server.getsockname())


def listener_binds_again():
    socket.create_server(("127.0.0.1", 0)).bind(("127.0.0.1", 0))


def client_listens():
    server, client = socket.create_server(("127.0.0.1", 0)), socket.socket()
    client.bind(("127.0.0.1", 0))
    client.connect(server.getsockname())
    client.listen()


for call in [unnamed, listener_binds_again, client_listens]:
    show(call.__name__, call)
