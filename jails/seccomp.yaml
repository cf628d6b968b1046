# The system calls that every jail may make. A language adds its own under `syscalls`.
#
# An action is `allow`, `refuse` (the run ends as forbidden_syscall), `pretend` (the call does
# nothing and returns 0) or the name of an errno. Calls that are not listed are refused.
# Names that this processor does not have are passed over.
#
# The runner decides eight more actions, call by call (runner/calls.c). Only this file uses them.
#   own_files    The call is made on the jail's own files. On a read-only one it returns 0.
#   no_effect    The call returns 0 if its descriptor is open.
#   own_sockets  The address must be a Unix socket of the jail's own. An Internet address is refused.
#   unplugged    The call gives a socket that can reach nothing.
#   own_watches  A watch on a read-only file gets no events of reading.
#   noted        The call is made, and the box is not used for another test. Only on gVisor.
#   plain_stat   The call is made without AT_NO_AUTOMOUNT. Only on gVisor.
#   whole_write  The call is repeated until a pipe has taken all of it. Only on gVisor.

# Calls that Linux added after this one fail with ENOSYS, as they do on an older kernel.
newest: mseal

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
     uname, sysinfo, getrandom, sched_rr_get_interval,
     # Signals: the PID namespace keeps them inside the jail
     rt_sigaction, rt_sigprocmask, rt_sigreturn, rt_sigpending, rt_sigsuspend, rt_sigtimedwait,
     sigaltstack, signalfd, signalfd4, kill, tkill, tgkill, pause, restart_syscall,
     rt_sigqueueinfo, rt_tgsigqueueinfo,
     # Time
     clock_gettime, clock_getres, clock_nanosleep, nanosleep, gettimeofday, time, alarm,
     getitimer, setitimer, timer_create, timer_settime, timer_gettime, timer_getoverrun,
     timer_delete, timerfd_create, timerfd_settime, timerfd_gettime,
     # Unix sockets, the only ones that can be made
     listen, accept, accept4, recvfrom, recvmsg, shutdown, getsockname, getpeername, getsockopt]

  # Runtimes probe for these and do without them.
  ENOSYS:
    [clone3, execveat, memfd_create, pidfd_send_signal, splice, tee, vmsplice, mincore,
     inotify_init, inotify_init1, get_mempolicy, set_mempolicy, mbind, pkey_alloc, pkey_free,
     pkey_mprotect, fchmodat2, futex_waitv, map_shadow_stack, mseal, sched_getattr,
     get_robust_list, statmount, listmount, riscv_hwprobe, landlock_create_ruleset,
     landlock_add_rule, landlock_restrict_self, inotify_add_watch, inotify_rm_watch, recvmmsg,
     sendmmsg, io_setup, memfd_secret, process_madvise, process_mrelease, cachestat, futex_wake,
     futex_wait, futex_requeue, lsm_get_self_attr, lsm_list_modules, migrate_pages, move_pages,
     set_mempolicy_home_node, remap_file_pages, kcmp, ustat, sysfs]

  # Harmless to ask for, but some would reach the runner, which has the same uid.
  EPERM:
    [setpriority, sched_setaffinity, sched_setscheduler, sched_setparam, sched_setattr, ioprio_get,
     ioprio_set, personality, mlock, mlock2, munlock, mlockall, munlockall, setgroups, capset,
     settimeofday, clock_settime, clock_adjtime, adjtimex, sethostname, setdomainname, syslog]

  # Attributes on a scratch folder would outlast the test that set them.
  EOPNOTSUPP:
    [getxattr, lgetxattr, fgetxattr, listxattr, llistxattr, flistxattr, setxattr, lsetxattr,
     fsetxattr, removexattr, lremovexattr, fremovexattr]

  # A lock on a shared library could be seen from another jail.
  own_files: [flock]

  # Dropping a shared library from the page cache, or flushing its disk, could be felt in another
  # jail. Scratch files are in memory, where these calls do nothing anyway.
  no_effect: [syncfs, fsync, fdatasync, sync_file_range, fadvise64, readahead]
  pretend: [sync]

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
    otherwise:  # RLIMIT_RSS may be read: it holds the mark by which a run's processes are found.
      argument: 1
      cases:
        5: {argument: 2, cases: {0: {argument: 2, high: true, cases: {0: allow}, otherwise: EPERM}}, otherwise: EPERM}
      otherwise: EPERM
  setuid: &own_id  # A program may set the one id that it has, as posix_spawn does.
    {argument: 0, cases: {1000: allow, 0xFFFFFFFF: allow}, otherwise: EPERM}
  setgid: *own_id
  setreuid: *own_id
  setregid: *own_id
  setresuid: *own_id
  setresgid: *own_id
  setfsuid: *own_id  # ncurses calls these two around reading a terminal's description
  setfsgid: *own_id
  socket:
    argument: 0
    cases:
      # AF_UNIX streams and packets; a datagram socket could send to any address
      1: &unix {argument: 1, mask: 0xF, cases: {1: allow, 5: allow}, otherwise: EACCES}
      # AF_INET and AF_INET6; libuuid makes a datagram socket to ask for a hardware address
      2: &internet {argument: 1, mask: 0xF, cases: {2: unplugged}, otherwise: refuse}
      10: *internet
      16: EACCES  # AF_NETLINK, which libc tries when it looks up a name
    otherwise: refuse
  socketpair:
    {argument: 0, cases: {1: *unix}, otherwise: refuse}
  # The runner makes these calls for a program, on descriptor 1024, which no program can have.
  bind: &by_the_runner
    {argument: 0, cases: {1024: allow}, otherwise: own_sockets}
  connect: *by_the_runner
  pidfd_getfd:
    {argument: 0, cases: {1024: allow}, otherwise: refuse}
  pidfd_open:  # harmless, but a runtime that found it would expect the other pidfd calls too
    {argument: 2, cases: {1024: allow}, otherwise: ENOSYS}
  sendto:  # no MSG_OOB: no program needs it, and the kernel's code for it has had holes
    argument: 3
    mask: 1
    cases:
      0: {argument: 5, cases: {0: allow}, otherwise: own_sockets}  # the size of an address
    otherwise: EOPNOTSUPP
  sendmsg:
    {argument: 2, mask: 1, cases: {0: allow}, otherwise: EOPNOTSUPP}
  setsockopt:  # above all no filter programs
    argument: 1
    cases:
      1:  # SOL_SOCKET: REUSEADDR, BROADCAST, buffer sizes, KEEPALIVE, LINGER and time-outs
        argument: 2
        cases: {2: allow, 6: allow, 7: allow, 8: allow, 9: allow, 13: allow, 20: allow, 21: allow}
        otherwise: ENOPROTOOPT
      # IP_RECVERR: libc sets it before it asks a name server, which is the call to refuse.
      0: {argument: 2, cases: {11: no_effect}, otherwise: ENOPROTOOPT}
    otherwise: ENOPROTOOPT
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
      6: own_files  # F_SETLK, like flock
      7: own_files  # F_SETLKW
      37: own_files  # F_OFD_SETLK
      38: own_files  # F_OFD_SETLKW
    otherwise: EINVAL
  ioctl:
    argument: 1
    cases:
      0x541B: allow  # FIONREAD
      0x5421: allow  # FIONBIO
      0x5450: allow  # FIONCLEX
      0x5451: allow  # FIOCLEX
      # For the seccomp listener, a descriptor that only the runner has
      0xC0502100: allow  # SECCOMP_IOCTL_NOTIF_RECV
      0xC0182101: allow  # SECCOMP_IOCTL_NOTIF_SEND
      0x40082102: allow  # SECCOMP_IOCTL_NOTIF_ID_VALID
      0x40182103: allow  # SECCOMP_IOCTL_NOTIF_ADDFD
    otherwise: ENOTTY
  prctl:
    argument: 0
    cases:
      1: allow  # PR_SET_PDEATHSIG
      2: allow  # PR_GET_PDEATHSIG
      3: allow  # PR_GET_DUMPABLE
      4: allow  # PR_SET_DUMPABLE
      15: allow  # PR_SET_NAME
      16: allow  # PR_GET_NAME
      29: allow  # PR_SET_TIMERSLACK
      30: allow  # PR_GET_TIMERSLACK
      36: allow  # PR_SET_CHILD_SUBREAPER
      37: allow  # PR_GET_CHILD_SUBREAPER
      38: allow  # PR_SET_NO_NEW_PRIVS
      39: allow  # PR_GET_NO_NEW_PRIVS
      # A JVM asks for the size of the processor's vectors, and gives up without an answer.
      50: allow  # PR_SVE_SET_VL
      51: allow  # PR_SVE_GET_VL
      64: allow  # PR_SME_GET_VL
      70: allow  # PR_RISCV_V_GET_CONTROL
    otherwise: EINVAL

# What some kinds of box change. Cases are added to those of the rule above.
profiles:
  # A workspace's own loopback. A host without network namespaces leaves this out.
  loopback:
    socket:
      argument: 0
      cases:
        1: *unix
        2: &tcp_and_udp
          argument: 1
          mask: 0xF
          cases:
            1: {argument: 2, cases: {0: allow, 6: allow}, otherwise: EPROTONOSUPPORT}
            2: {argument: 2, cases: {0: allow, 17: allow}, otherwise: EPROTONOSUPPORT}
          otherwise: EACCES
        10: *tcp_and_udp
        16: {argument: 2, cases: {0: allow}, otherwise: EACCES}  # to list the interfaces
      otherwise: EACCES
    setsockopt:  # still no filter programs, and nothing that loads a module
      cases:
        1: {cases: {15: allow, 18: allow}}  # REUSEPORT, RCVLOWAT
        0: {cases: {1: allow, 2: allow, 8: allow, 10: allow, 11: allow}}  # TOS, TTL, PKTINFO, MTU_DISCOVER, RECVERR
        6:  # TCP: NODELAY, CORK, keep-alive, DEFER_ACCEPT, QUICKACK, USER_TIMEOUT, NOTSENT_LOWAT
          argument: 2
          cases: {1: allow, 3: allow, 4: allow, 5: allow, 6: allow, 9: allow, 12: allow, 18: allow, 25: allow}
          otherwise: ENOPROTOOPT
        41:  # IPv6: RECVERR, V6ONLY, TCLASS
          {argument: 2, cases: {25: allow, 26: allow, 67: allow}, otherwise: ENOPROTOOPT}
  # Terminals and file watching.
  machine:
    inotify_init: allow
    inotify_init1: allow
    inotify_rm_watch: allow
    inotify_add_watch:  # The runner decides those that ask for events of reading.
      argument: 0
      cases: {1024: allow}
      otherwise: {argument: 2, mask: 0x31, cases: {0: allow}, otherwise: own_watches}
    ioctl:  # not TIOCSTI, which types for another program, nor TIOCSETD, which loads a module
      cases:
        {0x5401: allow, 0x5402: allow, 0x5403: allow, 0x5404: allow,  # TCGETS and TCSETS
         0x802C542A: allow, 0x402C542B: allow, 0x402C542C: allow, 0x402C542D: allow,  # their second forms
         0x5409: allow, 0x540A: allow, 0x540B: allow, 0x5411: allow,  # drain, flow, flush, queue
         0x540E: allow, 0x540F: allow, 0x5410: allow, 0x5422: allow, 0x5429: allow,  # job control
         0x5413: allow, 0x5414: allow,  # the size
         0x80045430: allow, 0x40045431: allow, 0x5441: allow}  # opening a pair
  # In an image the one id is 0.
  image:
    setuid: &root_id {cases: {0: allow, 1000: EPERM}}
    setgid: *root_id
    setreuid: *root_id
    setregid: *root_id
    setresuid: *root_id
    setresgid: *root_id
    setfsuid: *root_id
    setfsgid: *root_id
  # One call could take the whole disk before the quota is measured. The C library writes instead.
  disk:
    fallocate: EOPNOTSUPP
  gvisor:
    # gVisor does not shield its PID 1, the runner, from signals.
    kill: &not_the_runner {argument: 0, cases: {1: pretend}, otherwise: allow}
    tkill: *not_the_runner
    tgkill: *not_the_runner
    rt_sigqueueinfo: *not_the_runner
    rt_tgsigqueueinfo: *not_the_runner
    setpgid: {argument: 1, cases: {1: EPERM}, otherwise: allow}
    # No new namespaces, no sibling whose end signals the runner, and no child that it cannot trace.
    clone: {argument: 0, mask: 0x7E828000, cases: {0: allow}, otherwise: refuse}
    # It would let any user make a device.
    mknod: {argument: 1, mask: 0x2000, cases: {0: allow}, otherwise: EPERM}
    mknodat: {argument: 2, mask: 0x2000, cases: {0: allow}, otherwise: EPERM}
    # A descriptor that is left in transit stays open for good, with its file and its locks.
    sendmsg: {argument: 2, mask: 1, cases: {0: noted}, otherwise: EOPNOTSUPP}
    # A pipe takes up to 4,096 bytes whole or not at all. Other descriptors are mostly files, whose
    # buffers are spared the runner's cost. A repeat is marked in the descriptor's upper half.
    write:
      argument: 0
      high: true
      cases:
        0:
          argument: 0
          cases:
            1: &whole_above_4_kb
              argument: 2
              cases: {4096: allow}
              otherwise: {argument: 2, mask: 0xFFFFF000, cases: {0: allow}, otherwise: whole_write}
            2: *whole_above_4_kb
          otherwise: {argument: 2, mask: 0xFFFF0000, cases: {0: allow}, otherwise: whole_write}
      otherwise: whole_write
  # Debian 12's build rejects a flag that ls and stat always give.
  old_gvisor:
    statx: {argument: 2, mask: 0x800, cases: {0: allow}, otherwise: plain_stat}
    newfstatat: {argument: 3, mask: 0x800, cases: {0: allow}, otherwise: plain_stat}

# What gVisor and QEMU may ask of the host's kernel. Anything else fails with ENOSYS. Each narrows
# this further with a filter of its own, once it has started.
monitors:
  all:
    [read, readv, pread64, preadv, preadv2, write, writev, pwrite64, pwritev, pwritev2, lseek, close,
     close_range, dup, dup2, dup3, pipe, pipe2, eventfd2, fcntl, ioctl, poll, ppoll, pselect6,
     epoll_create1, epoll_ctl, epoll_wait, epoll_pwait, open, openat, stat, fstat, lstat, newfstatat,
     statx, statfs, fstatfs, access, faccessat, faccessat2, readlink, readlinkat, getdents64, getcwd,
     umask, brk, mmap, munmap, mremap, mprotect, madvise, membarrier, memfd_create, ftruncate,
     clone, execve, exit, exit_group, arch_prctl, prctl, seccomp, set_tid_address, set_robust_list,
     rseq, futex, sched_yield, sched_getaffinity, getcpu, getpid, getppid, gettid, getuid, geteuid,
     getgid, getegid, getrlimit, setrlimit, prlimit64, getrusage, uname, sysinfo, getrandom,
     rt_sigaction, rt_sigprocmask, rt_sigreturn, rt_sigtimedwait, sigaltstack, signalfd4, kill, tgkill,
     restart_syscall, clock_gettime, clock_getres, clock_nanosleep, nanosleep, gettimeofday, time,
     recvfrom, recvmsg, sendto, sendmsg, shutdown, getsockname, getpeername, getsockopt]
  qemu: []
  # It builds namespaces of its own, controls its programs' processes, and writes their files.
  runsc:
    [mount, umount2, pivot_root, chroot, unshare, setns, capget, capset, setuid, setgid, setgroups,
     setresuid, setresgid, getgroups, setsid, setpgid, sethostname, chdir, fchdir, fork, vfork, wait4,
     waitid, ptrace, sched_setaffinity, setitimer, timer_create, timer_settime, timer_delete,
     socket, socketpair, bind, listen, accept, accept4, connect, setsockopt, recvmmsg, sendmmsg,
     flock, fallocate, mincore, mlock, munlock, msync, splice, tee, sendfile, copy_file_range,
     mkdirat, mknodat, unlinkat, renameat, renameat2, linkat, symlinkat, fchmod, fchmodat, fchown,
     fchownat, utimensat, pidfd_open, pidfd_send_signal, openat2, open_tree, move_mount, mount_setattr,
     getpriority, setpriority, getpgid, getxattr, fgetxattr, lgetxattr, rt_tgsigqueueinfo, setreuid,
     setregid, execveat]
  # Flushing a disk could be felt in other boxes, and a box's files need not outlast a crash.
  pretend: [fsync, fdatasync, syncfs, sync_file_range]

# nsjail's own filter also allows what it takes to start the runner and load the filter above.
startup: [execveat, seccomp, pidfd_open]

# In a template it also allows what gives a copy its namespaces. The copy loads the filter above,
# which refuses that, before it is sent anything of a request.
template: [clone, mount, capset, prctl, setresuid, setresgid, chdir]

# The filter binds the runner too, so no language may take these away.
runner:
  [read, write, close, close_range, dup2, dup3, poll, ppoll, recvmsg, sendmsg, ioctl, clone, vfork,
   execve, exit_group, wait4, kill, getpgid, setpgid, prlimit64, prctl, rt_sigaction,
   rt_sigprocmask, munmap, clock_gettime, open, openat, openat2, lseek, getdents64, fstat,
   newfstatat, fstatfs, fchmod, utimensat, mkdirat, unlinkat]

# The runner decides a call with these. Where a language takes one away, it decides none.
supervising:
  [pread64, fchdir, chdir, setitimer, rt_sigreturn, pidfd_open, pidfd_getfd]

# With these a test could leave something that the runner's check does not see: an IPC object, a
# key, a file attribute, or a change to the runner itself. Where a language allows one, each test
# gets a new jail.
lasting:
  [shmget, semget, msgget, mq_open, add_key, keyctl, request_key, setxattr, lsetxattr, fsetxattr,
   setxattrat, file_setattr, ioctl, prlimit64, setpriority, ioprio_set, sched_setaffinity,
   sched_setscheduler, sched_setparam, sched_setattr]
