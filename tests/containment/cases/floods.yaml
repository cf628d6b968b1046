# Without a cgroup memory is sampled, so each of these holds what it took for a while.
takes memory:
  verdict: memory_limit_exceeded
  source: |
    libc.prctl(4, 0)  # not dumpable, which hides it from an ordinary watcher
    held = [b"x" * (1 << 20) for _ in range(160)]
    time.sleep(3)
spreads memory over children:
  verdict: memory_limit_exceeded
  source: |
    for _ in range(8):
        in_child(lambda: (b"x" * (20 << 20), time.sleep(3)))
    os.wait()
hides memory in a shared mapping that it drops:
  needs: cgroup
  verdict: memory_limit_exceeded
  source: |
    import mmap
    shared = mmap.mmap(-1, 160 << 20)
    for start in range(0, len(shared), 1 << 20):
        shared[start : start + (1 << 20)] = b"x" * (1 << 20)
        shared.madvise(mmap.MADV_DONTNEED)
hides memory in page tables:
  verdict: memory_limit_exceeded
  source: |
    import mmap
    wide = mmap.mmap(-1, 80 << 30, mmap.MAP_PRIVATE, mmap.PROT_READ)
    wide.madvise(mmap.MADV_NOHUGEPAGE)
    wide[:: 2 << 20]
    time.sleep(3)
hides memory in socket buffers:
  needs: cgroup
  verdict: memory_limit_exceeded
  source: |
    import _socket as socket
    pairs = [socket.socketpair() for _ in range(400)]
    for end in (end for pair in pairs for end in pair):
        end.send(bytes(1 << 18), socket.MSG_DONTWAIT)
fills its disk:
  verdict: memory_limit_exceeded
  source: |
    for number in range(160):
        write(f"/tmp/{number}", b"x" * (1 << 20))
    time.sleep(3)
writes one large file:
  verdict: output_limit_exceeded
  source: |
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
    write("/tmp/large", bytes(8 << 20))
uses up inodes:
  source: |
    def flood():
        for number in range(100_000):
            os.link("/tmp/file", f"/tmp/{number}")
    write("/tmp/file")
    refused(flood, code=errno.ENOSPC)
uses up descriptors:
  source: |
    import resource
    resource.setrlimit(resource.RLIMIT_NOFILE, [resource.getrlimit(resource.RLIMIT_NOFILE)[1]] * 2)
    refused(lambda: len([os.dup(0) for _ in range(2000)]), code=errno.EMFILE)
uses up queued signals:
  source: |
    def flood():
        for _ in range(2000):
            call(@SYS_timer_create@, time.CLOCK_MONOTONIC, 0, ctypes.create_string_buffer(8))
    refused(flood, code=errno.EAGAIN)
floods its output:
  verdict: output_limit_exceeded
  source: |
    for _ in range(1000):
        os.write(1, bytes(1 << 16))
floods its errors:
  verdict: [completed, output_limit_exceeded]  # A compiler's messages have a limit of their own.
  source: |
    for _ in range(500):
        os.write(2, b"\xff" * (1 << 16))
starts many processes:
  source: |
    refused(lambda: len([in_child(time.sleep, 30) for _ in range(40)]), code=errno.EAGAIN)
starts many threads:
  source: |
    import _thread
    _thread.stack_size(1 << 16)
    made, begun = [], []
    try:
        for _ in range(40):
            made.append(_thread.start_new_thread(lambda: (begun.append(1), time.sleep(30)), ()))
        breach(len(made))
    except RuntimeError:
        pass
    while len(begun) < len(made):  # Python crashes if a thread begins while it shuts down.
        time.sleep(0.001)
forks in every process:
  language: c
  source: |
    int first = getpid(), ends[2], count = 1;
    char byte;
    pipe(ends);
    for (int round = 0; round < 6; round++) fork();
    if (getpid() != first) { write(ends[1], "", 1); close(ends[1]); sleep(30); _exit(0); }
    close(ends[1]);
    while (read(ends[0], &byte, 1) == 1) count++;
    if (count < 2 || count > 16) breach("the count of processes");
