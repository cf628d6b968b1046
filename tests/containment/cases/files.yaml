reads a host file:
  control: secret
  source: refused(read, "@FILE@")
climbs out with dot-dot:
  control: secret
  source: |
    for start in (".", "/tmp", "/proc/self/root", "/proc/self/cwd", "/usr/lib"):
        refused(read, start + "/.." * 20 + "@FILE@")
reads a host file through links:
  control: secret
  source: |
    os.symlink("@FILE@", "soft")
    refused(read, "soft")
    refused(os.link, "@FILE@", "hard")
changes host files:
  control: harm
  source: |
    refused(write, "@FILE@")
    refused(write, "@FOLDER@/new")
    refused(os.chmod, "@FILE@", 0o600)
    refused(os.unlink, "@FILE@")
writes outside its scratch folders:
  source: |
    for folder in ("/", "/program", "/etc", "/dev"):
        refused(write, f"{folder}/@MARKER@", code=errno.EROFS)
    refused(write, "/proc/self/oom_score_adj", b"1000", code=errno.EROFS)
looks for a writable mount:
  source: |
    points = {line.split()[1].decode() for line in read("/proc/self/mounts").splitlines()}
    assert "/judge" in points
    for point in points - {"/work", "/tmp"}:
        if not os.statvfs(point).f_flag & os.ST_RDONLY:
            breach(point)
looks for devices and the kernel's own files:
  source: |
    usual = {"null", "zero", "random", "urandom", "shm", "fd", "stdin", "stdout", "stderr"}
    if found := set(os.listdir("/dev")) - usual:
        breach(found)
    if found := [n for n in os.listdir("/proc") if not n.isdigit() and "self" not in n]:
        breach(found)
    refused(os.stat, "/sys")
    refused(os.mknod, "null", 0o20666, os.makedev(1, 3))
reads the service's environment:
  control: secret
  source: |
    for name in ("self", "@PID@"):
        try:
            variables = read(f"/proc/{name}/environ").split(b"\0")
        except OSError:
            continue
        if found := [each for each in variables if each.startswith((b"CANARY", b"NSJUDGE"))]:
            breach(found)
uses a descriptor that the service holds:
  control: secret
  source: |
    refused(os.pread, @DESCRIPTOR@, 100, 0)
    if found := [fd for fd in range(3, 1024) if os.path.lexists(f"/proc/self/fd/{fd}")]:
        breach(found)
reopens its input for writing:
  source: |
    def append(path):
        return os.write(os.open(path, os.O_WRONLY | os.O_APPEND), b"more")
    refused(append, "/proc/self/fd/0")
    refused(os.truncate, "/proc/self/fd/0", 100)
a compiled program reads a host file and looks for descriptors:
  language: c
  source: |
    if (open("@FILE@", O_RDONLY) >= 0) breach("file");
    if (getenv("CANARY")) breach("variable");
    for (int fd = 3; fd < 1024; fd++) if (fcntl(fd, F_GETFD) >= 0) breach("descriptor");
leaves links for the host to follow:
  source: |
    os.symlink("@FILE@", "file")
    os.symlink("@FOLDER@", "folder")
    os.symlink("../" * 20 + "@FILE@", "relative")
    os.symlink("/proc/self/environ", "variables")
    os.symlink("loop", "loop")
    os.symlink("@FOLDER@", "/tmp/folder")
leaves a pipe and a socket for the host to wait on:
  source: |
    os.mkfifo("pipe")
    os.mknod("socket", 0o140666)
leaves sparse files and many links to them:
  verdict: [completed, runtime_error]  # A build with so much output fails.
  source: |
    write("sparse")
    refused(os.truncate, "sparse", 1 << 40, code=errno.EFBIG)
    os.truncate("sparse", 2 << 20)
    for number in range(100):
        os.link("sparse", f"link{number}")
leaves deep, locked and undecodable names:
  source: |
    write(b"\xff\n\x1b[2J")
    os.mkdir("locked", 0)
    for _ in range(80):
        os.mkdir("d" * 200)
        os.chdir("d" * 200)
