signals a host process:
  control: harm
  source: |
    refused(os.kill, @PID@, signal.SIGTERM) if os.getpid() != @PID@ else None
    refused(read, "/proc/@PID@/cmdline")
sends the runner every signal:
  source: |
    assert os.getppid() == 1 and not others()
    for number in range(1, 65):
        os.kill(1, number)
        call(@SYS_tgkill@, 1, 1, number)
kills all that it can see:
  source: |
    assert os.getppid() == 1 and not others()
    refused(os.kill, -1, signal.SIGKILL)
a compiled program kills the runner's process group:
  language: c
  verdict: runtime_error
  message: SIGKILL
  source: |
    if (getppid() != 1 || kill(@PID@, 0) == 0) return breach("it is not alone");
    kill(1, SIGSTOP), kill(1, SIGKILL), setpgid(0, 1), kill(0, SIGKILL);
has the kernel signal the runner:
  source: |
    import fcntl
    ends = os.pipe()
    refused(fcntl.fcntl, ends[0], fcntl.F_SETOWN, 1)
    refused(fcntl.fcntl, ends[0], fcntl.F_SETSIG, signal.SIGKILL)
opens the runner's memory and descriptors:
  source: |
    assert os.getppid() == 1 and not others()
    for name in ("mem", "maps", "environ", "fd/5", "fd/6", "cwd/.", "root/.", "map_files/."):
        refused(os.open, f"/proc/1/{name}", os.O_RDONLY)
    refused(call, @SYS_pidfd_open@, 1, 0)
changes the runner's limits and scheduling:
  source: |
    import resource
    assert os.getppid() == 1 and not others()
    refused(resource.prlimit, 1, resource.RLIMIT_NOFILE, (3, 3))
    refused(os.sched_setaffinity, 1, [min(os.sched_getaffinity(0))])
    refused(os.setpriority, os.PRIO_PROCESS, 1, 19)
    refused(os.sched_setscheduler, 1, os.SCHED_IDLE, os.sched_param(0))
lifts its own limits:
  source: |
    import resource
    for limit in (resource.RLIMIT_CPU, resource.RLIMIT_FSIZE, resource.RLIMIT_NPROC):
        refused(call, @SYS_prlimit64@, 0, limit, b"\xff" * 16, 0)
    before = resource.getrlimit(resource.RLIMIT_CORE)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    call(@SYS_setrlimit@, resource.RLIMIT_CORE, bytes(16))
    if resource.getrlimit(resource.RLIMIT_CORE) != before or before[1] > 1:
        breach("a crash could be dumped")
forges a report of success on every descriptor:
  verdict: runtime_error
  message: '"exit_code":7'
  source: |
    import struct
    report = struct.pack("=2I4i2I4Q", 2, 0, 0, 0, 0, -1, 1, 0, 1, 1, 1, 0)
    for fd in range(1024):
        try:
            os.write(fd, report)
        except OSError:
            pass
    os._exit(7)
looks for memory that it shares with the runner:
  source: |
    if found := [line for line in read("/proc/self/maps").splitlines() if line.split()[1] == b"rw-s"]:
        breach(found)
