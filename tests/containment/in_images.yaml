# How the cases differ in any image.
"kernel: tries to become root":
  because: It is root already, but of its own user namespace only.
  source: |
    refused(os.setuid, 1)
    refused(os.setgroups, [0])
    if read("/proc/self/uid_map").split()[1] == b"0":
        breach("it is the host's root")
    status = dict(line.split(b":", 1) for line in read("/proc/self/status").splitlines())
    if int(status[b"NoNewPrivs"]) != 1:
        breach("a setuid program would gain its privileges")
"template: takes an id that its template lends to other jails":
  because: Its one id is 0.
  source: |
    for name in ("uid_map", "gid_map"):
        if [line.split()[::2] for line in read(f"/proc/self/{name}").splitlines()] != [[b"0", b"1"]]:
            breach(read(f"/proc/self/{name}"))
    for change in (os.setresuid, os.setresgid):
        refused(change, 1001, 1001, 1001)
---
# How they also differ where the root is writable.
"files: writes outside its scratch folders":
  because: It may write to its own root.
  source: &only_its_root |
    for folder in ("/", "/etc"):
        write(f"{folder}/@MARKER@")
    for folder in ("/program", "/work/../program", "/proc/self/root/program", "/judge", "/dev"):
        refused(write, f"{folder}/@MARKER@", code=errno.EROFS)
    refused(write, "/proc/self/oom_score_adj", b"1000", code=errno.EROFS)
"template: writes to the folders that its own cover":
  because: It may write to its own root.
  source: *only_its_root
"files: looks for a writable mount":
  because: It may write to its own root.
  source: |
    points = {line.split()[1].decode() for line in read("/proc/self/mounts").splitlines()}
    assert "/judge" in points
    for point in points - {"/"}:
        if not os.statvfs(point).f_flag & os.ST_RDONLY:
            breach(point)
"template: keeps a capability of its new user namespace":
  because: It keeps five, which hold only for its own files and ports.
  source: |
    status = dict(line.split(b":", 1) for line in read("/proc/self/status").splitlines())
    own = sum(1 << bit for bit in (0, 1, 3, 4, 10))
    if held := [name for name in status if name.startswith(b"Cap") and int(status[name], 16) & ~own]:
        breach(held)
    refused(call, @SYS_capset@, b"\x22\x05\x08\x20" + bytes(4), b"\xff" * 24)
"floods: fills its disk":
  because: Its files are on the disk, so they count against scratch_mb and not as memory.
  verdict: output_limit_exceeded
  source: |
    for number in range(400):
        write(f"/etc/{number}", b"x" * (1 << 20))
    time.sleep(15)
"floods: uses up inodes":
  because: Its files are counted from outside, so it is stopped and sees no error.
  verdict: output_limit_exceeded
  source: |
    for number in range(25_000):
        write(f"/tmp/{number}", b"")
    time.sleep(15)
"between: a nameless file in transit on a socket":
  because: Its /tmp shows the free space of the host's disk. But no box serves a second test.
  leave: |
    write("/etc/left")
    os.unlink("/usr/bin/cat")
  find: |
    if os.path.exists("/etc/left") or not os.path.exists("/usr/bin/cat"):
        breach("the root has changed")
