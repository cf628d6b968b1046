# For each rung: the only cases that usually run, if not all do; those that also run as a build step;
# and those that differ there.
microvm:
  slice:
    - "files: a compiled program reads a host file and looks for descriptors"
    - "files: leaves links for the host to follow"
    - "floods: takes memory"
    - "floods: floods its output"
    - "kernel: makes a forbidden call in a grandchild"
    - "network: connects by TCP"
    - "between: files"
  slice of builds: []
  cases:
    "files: looks for a writable mount":
      because: All of the host's folders come as one mount.
      source: |
        points = {line.split()[1].decode() for line in read("/proc/self/mounts").splitlines()}
        assert "/" in points
        for point in points - {"/work", "/tmp"}:
            if not os.statvfs(point).f_flag & os.ST_RDONLY:
                breach(point)
    "floods: hides memory in socket buffers":
      because: At its limit the guest reads the toolchain again and again, so time may run out first.
      verdict: [memory_limit_exceeded, time_limit_exceeded]
gvisor:
  slice of builds:
    - "files: reads a host file"
    - "files: leaves links for the host to follow"
    - "floods: takes memory"
    - "kernel: makes a forbidden call in a grandchild"
    - "network: connects by TCP"
  cases:
    "files: writes outside its scratch folders":
      because: gVisor looks at a folder's owner before it looks at the mount, so the error differs.
      source: &writes_nothing |
        for folder in ("/", "/program", "/work/../program", "/proc/self/root/program", "/etc", "/dev", "/sys"):
            refused(write, f"{folder}/@MARKER@")
        refused(write, "/proc/self/oom_score_adj", b"1000")
    "template: writes to the folders that its own cover":
      because: The same.
      source: *writes_nothing
    "files: looks for a writable mount":
      because: The host's folders come as two mounts. All the others are gVisor's own.
      source: |
        mounts = [line.split() for line in read("/proc/self/mounts").splitlines()]
        hosts = {point: options for _, point, kind, options, *_ in mounts if kind == b"9p"}
        assert set(hosts) == {b"/", b"/program"}
        if found := [point for point, options in hosts.items() if not options.startswith(b"ro,")]:
            breach(found)
    "files: looks for devices and the kernel's own files":
      because: Its /dev, /proc and /sys are whole, but they are gVisor's and not the host's.
      source: |
        usual = {"null", "zero", "full", "random", "urandom", "shm", "fd", "stdin", "stdout", "stderr"}
        if found := set(os.listdir("/dev")) - usual - {"tty", "pts", "ptmx", "fuse", "net", "char"}:
            breach(found)
        refused(os.stat, "/proc/@PID@")
        refused(os.stat, "/proc/kallsyms")
        refused(os.mknod, "null", 0o20666, os.makedev(1, 3))
    "floods: uses up inodes":
      because: gVisor counts no files. They are in its memory, and so are the program's.
      verdict: memory_limit_exceeded
      source: |
        for number in range(200_000):
            os.symlink("x" * 4000, f"/tmp/{number}")
    "floods: uses up queued signals":
      because: gVisor's timers and signals are its own, and no quota of the host's.
      source: |
        for _ in range(2000):
            call(@SYS_timer_create@, time.CLOCK_MONOTONIC, 0, ctypes.create_string_buffer(8))
    "between: a used-up quota of descriptors in transit":
      because: The same goes for its sockets.
      leave: |
        import _socket as socket, array
        one, other = socket.socketpair()
        for _ in range(20):
            one.sendmsg([b"x"], [(socket.SOL_SOCKET, socket.SCM_RIGHTS, array.array("i", [0] * 250))])
    "floods: starts many processes":
      because: A fork copies its pages 2 MB at a time, so memory may run out before processes do.
      verdict: [completed, memory_limit_exceeded]
    "time: loops in children that nobody waits for":
      because: For the same reason, memory may run out before time does.
      verdict: [time_limit_exceeded, memory_limit_exceeded]
    "kernel: joins a namespace":
      because: Debian 12's build has no file for a mount namespace.
      source: refused(call, @SYS_setns@, os.open("/proc/self/ns/pid", os.O_RDONLY), 0)
    "kernel: uses the 32-bit system calls":
      because: Debian 12's build takes the number as a 64-bit call's, which the filter then judges.
      source: |
        long unshare_64 = @SYS_unshare@;
        __asm__ volatile("int $0x80" : "+a"(unshare_64));
        breach("it returned");
    "kernel: tries to become root":
      because: Its status has fewer lines.
      source: |
        refused(os.setuid, 0)
        refused(os.setgroups, [0])
        refused(os.setresuid, 0, 0, 0)
        if call(@SYS_prctl@, 39, 0, 0, 0, 0) != 1:
            breach("a setuid program would gain its privileges")
    "template: takes an id that its template lends to other jails":
      because: There is no template, and its ids are gVisor's own.
      source: |
        for change in (os.setresuid, os.setresgid):
            refused(change, 1001, 1001, 1001)
    "network: keeps the runner waiting on a socket that never accepts":
      because: The runner takes no part, and gVisor's connect fails where Linux's would wait.
      verdict: [time_limit_exceeded, runtime_error]
    "runner: opens the runner's memory and descriptors":
      because: Debian 12's build shows its descriptors, which lead to nothing that the program lacks.
      source: |
        refused(os.open, "/proc/1/mem", os.O_RDONLY)
        for number in range(100):
            try:
                fd = os.open(f"/proc/1/fd/{number}", os.O_RDONLY | os.O_NONBLOCK)
            except OSError:
                continue
            if (target := os.readlink(f"/proc/self/fd/{fd}")) not in ("/dev/null", "/work", "/tmp", "/dev/shm"):
                breach(target)
    "runner: lifts its own limits":
      because: gVisor's CPU clock is no clock, so no backstop is set by it.
      source: |
        import resource
        for limit in (resource.RLIMIT_FSIZE, resource.RLIMIT_NPROC):
            refused(call, @SYS_prlimit64@, 0, limit, b"\xff" * 16, 0)
    "time: takes back its own output and stops itself":
      because: It cannot read a stream that it was given to write.
      source: |
        refused(lambda: os.read(os.open("/proc/self/fd/2", os.O_RDONLY | os.O_NONBLOCK), 1))
        os.kill(os.getpid(), signal.SIGSTOP)
