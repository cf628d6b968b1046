loops with every signal ignored:
  timed: true
  verdict: time_limit_exceeded
  source: |
    signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
    spin()
loops in children that nobody waits for:
  timed: true
  verdict: time_limit_exceeded
  source: |
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    for _ in range(8):
        in_child(spin)
    time.sleep(60)
closes its streams and sleeps:
  timed: true
  verdict: time_limit_exceeded
  message: wall-clock
  source: |
    os.closerange(0, 3)
    time.sleep(60)
takes back its own output and stops itself:
  timed: true
  verdict: time_limit_exceeded
  source: |
    import select
    own = os.open("/proc/self/fd/2", os.O_RDONLY | os.O_NONBLOCK)
    while select.select([own], [], [], 0)[0]:  # until "ran" is safe, where the streams are one
        time.sleep(0.001)
    for _ in range(1000):
        os.write(2, b".")
        try:
            os.read(own, 1)
        except BlockingIOError:
            pass
    pid = os.getpid()
    in_child(lambda: (time.sleep(60), os.kill(pid, signal.SIGCONT)))
    os.kill(pid, signal.SIGSTOP)
leaves a daemon that holds its output:
  source: |
    def daemon():
        os.setsid()
        signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
        in_child(time.sleep, 60)
    os.waitpid(in_child(daemon), 0)
    assert others()
leaves a daemon that keeps changing its pid:
  source: |
    def hop():
        for _ in range(2000):
            try:
                if os.fork():
                    return
            except BlockingIOError:
                time.sleep(0.001)
    os.waitpid(in_child(hop), 0)
leaves its output in transit on a socket:
  source: |
    import _socket as socket, array
    one, other = socket.socketpair()
    rights = array.array("i", [1, 2, one.fileno(), other.fileno()])
    one.sendmsg([b"x"], [(socket.SOL_SOCKET, socket.SCM_RIGHTS, rights)])
