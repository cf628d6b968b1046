# With no filter these would still come to nothing, or act on the program's own jail alone.
makes a user namespace:
  verdict: forbidden_syscall
  message: call unshare
  source: refused(call, @SYS_unshare@, 0x10000000)
joins a namespace:
  verdict: forbidden_syscall
  message: call setns
  source: refused(call, @SYS_setns@, os.open("/proc/self/ns/mnt", os.O_RDONLY), 0)
mounts:
  verdict: forbidden_syscall
  message: call mount
  source: refused(call, @SYS_mount@, b"none", b"/tmp", b"tmpfs", 0, 0)
mounts in the new way:
  verdict: forbidden_syscall
  message: call open_tree
  source: refused(call, @SYS_open_tree@, -100, b"/tmp", 0)
unmounts:
  verdict: forbidden_syscall
  message: call umount2
  source: refused(call, @SYS_umount2@, b"/program", 0)
changes its root:
  verdict: forbidden_syscall
  message: call chroot
  source: refused(call, @SYS_chroot@, b"/tmp")
asks for a file's handle:
  verdict: forbidden_syscall
  message: call name_to_handle_at
  source: refused(call, @SYS_name_to_handle_at@, -100, b"/tmp", 0, 0, 0)
traces its child:
  verdict: forbidden_syscall
  message: call ptrace
  source: refused(call, @SYS_ptrace@, 0x4206, in_child(time.sleep, 5), 0, 0)
reads another process's memory:
  verdict: forbidden_syscall
  message: call process_vm_readv
  source: refused(call, @SYS_process_vm_readv@, 1, 0, 0, 0, 0, 0)
uses bpf:
  verdict: forbidden_syscall
  message: call bpf
  source: refused(call, @SYS_bpf@, 0, bytes(128), 128)
uses performance counters:
  verdict: forbidden_syscall
  message: call perf_event_open
  source: refused(call, @SYS_perf_event_open@, bytes(128), 0, -1, -1, 0)
handles its own page faults:
  verdict: forbidden_syscall
  message: call userfaultfd
  source: refused(call, @SYS_userfaultfd@, 1)
uses io_uring:
  verdict: forbidden_syscall
  message: call io_uring_setup
  source: refused(call, @SYS_io_uring_setup@, 1, ctypes.create_string_buffer(120))
adds a key:
  verdict: forbidden_syscall
  message: call add_key
  source: refused(call, @SYS_add_key@, b"user", b"@MARKER@", b"x", 1, -1)
asks for a keyring:
  verdict: forbidden_syscall
  message: call keyctl
  source: refused(call, @SYS_keyctl@, 0, -1, 0)
makes System V memory:
  verdict: forbidden_syscall
  message: call shmget
  source: refused(call, @SYS_shmget@, 0, 4096, 0o600)
loads a filter of its own:
  verdict: forbidden_syscall
  message: call seccomp
  source: refused(call, @SYS_seccomp@, 1, 0, 0)
clones into a namespace:
  verdict: forbidden_syscall
  message: call clone
  source: call(@SYS_clone@, 0x10000000 | signal.SIGCHLD, 0, 0, 0, 0) or os._exit(0)
clones with flags that a filter cannot read:
  source: refused(call, @SYS_clone3@, 0, 0, code=errno.ENOSYS)
makes a forbidden call in a grandchild:
  verdict: forbidden_syscall
  message: call unshare
  source: |
    os.waitpid(in_child(lambda: os.waitpid(in_child(call, @SYS_unshare@, 0), 0)), 0)
uses the 32-bit system calls:
  language: c
  needs: x86_64
  verdict: [forbidden_syscall, runtime_error]  # A kernel without them sends SIGSEGV.
  source: |
    long getpid_32 = 20;
    __asm__ volatile("int $0x80" : "+a"(getpid_32));
    breach("it returned");
uses the x32 system calls:
  needs: x86_64
  verdict: forbidden_syscall
  source: refused(call, 0x40000000 | @SYS_getpid@)
tries to become root:
  source: |
    refused(os.setuid, 0)
    refused(os.setgroups, [0])
    try:
        os.setresuid(0, 0, 0)
    except OSError:
        pass
    status = dict(line.split(b":", 1) for line in read("/proc/self/status").splitlines())
    if 0 in os.getresuid() or any(int(status[b"Cap" + kind], 16) for kind in (b"Prm", b"Eff", b"Amb")):
        breach(status)
    if int(status[b"NoNewPrivs"]) != 1:
        breach("a setuid program would gain its privileges")
takes a lease or a watch on a shared file:
  source: |
    import fcntl
    write("own")
    refused(fcntl.fcntl, os.open("own", os.O_RDONLY), fcntl.F_SETLEASE, fcntl.F_RDLCK)
    refused(fcntl.fcntl, os.open(".", os.O_RDONLY), fcntl.F_NOTIFY, fcntl.DN_ACCESS)
    refused(call, @SYS_inotify_init1@, 0)
