# The system calls that every jail may make. A language adds its own under `syscalls`.
#
# An action is `allow`, `refuse` (the run ends as forbidden_syscall), `pretend` (the call does
# nothing and returns 0) or the name of an errno. Calls that are not listed are refused.
# Names that this processor does not have are passed over.

actions:
  allow:
    # Descriptors
    [read, readv, pread64, preadv, preadv2, write, writev, pwrite64, pwritev, pwritev2, lseek,
     close, close_range, dup, dup2, dup3, pipe, pipe2, sendfile, copy_file_range,
     ftruncate, fallocate, eventfd, eventfd2,
     poll, ppoll, select, pselect6, epoll_create, epoll_create1, epoll_ctl, epoll_wait,
     epoll_pwait, epoll_pwait2,
     # Files: all but the scratch folders is read-only
     open, openat, openat2, creat, stat, fstat, lstat, newfstatat, statx, statfs, fstatfs, access,
     faccessat, faccessat2, readlink, readlinkat, getdents, getdents64, getcwd, chdir, fchdir,
     mkdir, mkdirat, rmdir, unlink, unlinkat, rename, renameat, renameat2, link, linkat, symlink,
     symlinkat, mknod, mknodat, chmod, fchmod, fchmodat, chown, fchown, lchown, fchownat, umask,
     truncate, utime, utimes, utimensat, futimesat,
     # Memory
     brk, mmap, munmap, mremap, mprotect, msync, membarrier,
     # Processes and threads
     fork, vfork, execve, exit, exit_group, wait4, waitid, arch_prctl, set_tid_address,
     set_robust_list, rseq, futex, sched_yield, sched_getaffinity, sched_getparam,
     sched_getscheduler, sched_get_priority_max, sched_get_priority_min, getcpu, getpriority,
     getpid, getppid, gettid, getpgid, getpgrp, getsid, setpgid, setsid, getuid, geteuid, getgid,
     getegid, getresuid, getresgid, getgroups, capget, getrlimit, getrusage, times,
     uname, sysinfo, getrandom,
     # Signals: the PID namespace keeps them inside the jail
     rt_sigaction, rt_sigprocmask, rt_sigreturn, rt_sigpending, rt_sigsuspend, rt_sigtimedwait,
     sigaltstack, signalfd, signalfd4, kill, tkill, tgkill, pause, restart_syscall,
     # Time
     clock_gettime, clock_getres, clock_nanosleep, nanosleep, gettimeofday, time, alarm,
     getitimer, setitimer, timer_create, timer_settime, timer_gettime, timer_getoverrun,
     timer_delete, timerfd_create, timerfd_settime, timerfd_gettime,
     # Connected socket pairs, the only sockets that can be made
     recvfrom, recvmsg, shutdown, getsockname, getpeername, getsockopt]

  # Runtimes probe for these and do without them.
  ENOSYS:
    [clone3, execveat, memfd_create, pidfd_open, pidfd_send_signal, splice, tee, mincore,
     inotify_init, inotify_init1, get_mempolicy, set_mempolicy, mbind, pkey_alloc, pkey_free,
     pkey_mprotect, fchmodat2, futex_waitv, map_shadow_stack, mseal, sched_getattr,
     get_robust_list, statmount, listmount, riscv_hwprobe]

  # Harmless to ask for, but some would reach the runner, which has the same uid.
  EPERM:
    [setpriority, sched_setaffinity, sched_setscheduler, sched_setparam, sched_setattr, ioprio_get,
     ioprio_set, personality, mlock, mlock2, munlock, mlockall, munlockall, setuid, setgid,
     setreuid, setregid, setgroups]

  # Attributes on a scratch folder would outlast the test that set them.
  EOPNOTSUPP:
    [getxattr, lgetxattr, fgetxattr, listxattr, llistxattr, flistxattr, setxattr, lsetxattr,
     fsetxattr, removexattr, lremovexattr, fremovexattr]

  # A lock on a shared library could be seen from another jail, and dropping it from the page cache
  # or flushing its disk could be felt there; scratch files need none of that. Only one uid is
  # mapped, so setting it, as posix_spawn does, changes nothing.
  pretend: [flock, sync, syncfs, fsync, fdatasync, fadvise64, readahead, setresuid, setresgid]

# Calls whose action depends on the low 32 bits of an argument (or the `high` ones), after `mask`.
rules:
  clone:  # no new namespaces
    {argument: 0, mask: 0x7E020000, cases: {0: allow}, otherwise: refuse}
  setrlimit:  # RLIMIT_CORE stays at the one value that stops a dump to a program on the host
    {argument: 0, cases: {4: pretend}, otherwise: allow}
  prlimit64:  # the same, and only its own limits, not the runner's
    argument: 0
    cases:
      0:
        argument: 1
        cases:
          4:  # It may be read: the new value is then a null pointer.
            argument: 2
            cases: {0: {argument: 2, high: true, cases: {0: allow}, otherwise: pretend}}
            otherwise: pretend
        otherwise: allow
    otherwise: EPERM
  socket:  # libc asks local daemons (AF_UNIX, AF_NETLINK) when it looks up a name
    {argument: 0, cases: {1: EACCES, 16: EACCES}, otherwise: refuse}
  socketpair:  # AF_UNIX streams and packets; a datagram socket could send to any address
    argument: 0
    cases:
      1: {argument: 1, mask: 0xF, cases: {1: allow, 5: allow}, otherwise: EACCES}
    otherwise: refuse
  sendto:  # no MSG_OOB: no program needs it, and the kernel's code for it has had holes
    {argument: 3, mask: 1, cases: {0: allow}, otherwise: EOPNOTSUPP}
  sendmsg:
    {argument: 2, mask: 1, cases: {0: allow}, otherwise: EOPNOTSUPP}
  setsockopt:  # buffer sizes and time-outs; above all no filter programs
    {argument: 2, cases: {7: allow, 8: allow, 20: allow, 21: allow}, otherwise: ENOPROTOOPT}
  madvise:  # MADV_MERGEABLE and MADV_PAGEOUT act on pages that other jails share
    {argument: 2, cases: {12: EINVAL, 21: EINVAL}, otherwise: allow}
  fcntl:  # no leases or notices on shared files, and no signals to an owner such as the runner
    argument: 1
    cases:
      0: allow  # F_DUPFD
      1: allow  # F_GETFD
      2: allow  # F_SETFD
      3: allow  # F_GETFL
      4: allow  # F_SETFL
      5: allow  # F_GETLK
      36: allow  # F_OFD_GETLK
      1030: allow  # F_DUPFD_CLOEXEC
      1031: allow  # F_SETPIPE_SZ
      1032: allow  # F_GETPIPE_SZ
      6: pretend  # F_SETLK, like flock
      7: pretend  # F_SETLKW
      37: pretend  # F_OFD_SETLK
      38: pretend  # F_OFD_SETLKW
    otherwise: EINVAL
  ioctl:
    argument: 1
    cases:
      0x541B: allow  # FIONREAD
      0x5421: allow  # FIONBIO
      0x5450: allow  # FIONCLEX
      0x5451: allow  # FIOCLEX
      0xC0502100: allow  # SECCOMP_IOCTL_NOTIF_RECV, on a descriptor that only the runner has
    otherwise: ENOTTY
  prctl:
    argument: 0
    cases:
      1: allow  # PR_SET_PDEATHSIG
      3: allow  # PR_GET_DUMPABLE
      4: allow  # PR_SET_DUMPABLE
      15: allow  # PR_SET_NAME
      16: allow  # PR_GET_NAME
      29: allow  # PR_SET_TIMERSLACK
      30: allow  # PR_GET_TIMERSLACK
      38: allow  # PR_SET_NO_NEW_PRIVS
    otherwise: EINVAL

# nsjail's own filter also allows what it takes to start the runner and load the filter above.
startup: [execveat, seccomp]

# The filter binds the runner too, so no language may take these away.
runner:
  [read, write, close, close_range, dup2, dup3, poll, ppoll, recvmsg, sendmsg, ioctl, clone, vfork,
   execve, exit_group, wait4, kill, getpgid, setpgid, prlimit64, prctl, rt_sigaction,
   rt_sigprocmask, munmap, clock_gettime, open, openat, openat2, lseek, getdents64, fstat,
   newfstatat, fstatfs, fchmod, utimensat, mkdirat, unlinkat]

# With these a test could leave something that the runner's check does not see: an IPC object, a
# key, a file attribute, or a change to the runner itself. Where a language allows one, each test
# gets a new jail.
lasting:
  [shmget, semget, msgget, mq_open, add_key, keyctl, request_key, setxattr, lsetxattr, fsetxattr,
   setxattrat, file_setattr, ioctl, prlimit64, setpriority, ioprio_set, sched_setaffinity,
   sched_setscheduler, sched_setparam, sched_setattr]
