/* launcher [--monitor CGROUP_FD,...] [SOURCE]... -- NSJAIL ARGUMENT...
 * launcher --as-owner COMMAND...
 * launcher --probe
 *
 * nsjail mounts as the jail's own user, who cannot pass through a private home folder. So when
 * the service is root, the Nth such SOURCE is first bound at STAGE/N, in a mount namespace that
 * only nsjail sees. A SOURCE of the form UID:PATH is an image's layer, whose files the jail with
 * that uid then sees as its own.
 *
 * With --monitor the jail holds gVisor or a virtual machine, which cannot be trusted to end when it
 * is told to. nsjail joins those cgroups, and the launcher stays to end it once stdin is hung up.
 *
 * --as-owner runs a command that the modes of our own user's files do not hold back.
 *
 * The exit status of --probe has a bit for each thing that this host lacks. */
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

/* Any folder that always exists and that no jail needs. engine/sandbox/nsjail/config.py names it too. */
#define STAGE "/sys/fs"

#define NO_NETWORK_NAMESPACE 4
#define NO_SECCOMP_LISTENER 8
#define NO_NESTED_NAMESPACES 16

static int fail(const char *what)
{
    fprintf(stderr, "launcher: %s: %m\n", what);
    return 1;
}

static bool open_stage(void)
{
    return unshare(CLONE_NEWNS) == 0 && mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) == 0 &&
           mount("stage", STAGE, "tmpfs", 0, "mode=755") == 0;
}

static bool write_file(const char *path, const char *format, unsigned id)
{
    int fd = open(path, O_WRONLY | O_CLOEXEC);
    return fd >= 0 && dprintf(fd, format, id) > 0;
}

/* Returns a user namespace whose root is `uid`. */
static int namespace_for(unsigned uid)
{
    char path[64];
    pid_t pid = syscall(SYS_clone, CLONE_NEWUSER | SIGCHLD, 0, 0, 0, 0);
    if (pid == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        _exit(sleep(60));
    }
    if (pid < 0)
        return -1;
    bool is_mapped = sprintf(path, "/proc/%d/uid_map", pid) && write_file(path, "0 %u 1", uid) &&
                     sprintf(path, "/proc/%d/gid_map", pid) && write_file(path, "0 %u 1", uid);
    int fd = is_mapped && sprintf(path, "/proc/%d/ns/user", pid) ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    kill(pid, SIGKILL);
    waitpid(pid, NULL, 0);
    return fd;
}

/* The numbers are the kernel's, for which an older C library has no names. */
static bool stage_for(unsigned uid, const char *source, const char *target)
{
    enum { OPEN_TREE = 428, MOVE_MOUNT = 429, MOUNT_SETATTR = 442, CLONE = 1, FROM_FD = 4, IDMAP = 0x100000 };
    static int namespace = -1;
    if (namespace < 0 && (namespace = namespace_for(uid)) < 0)
        return false;
    uint64_t attributes[] = {IDMAP, 0, 0, namespace};
    int tree = syscall(OPEN_TREE, AT_FDCWD, source, CLONE | O_CLOEXEC);
    if (tree >= 0 && syscall(MOUNT_SETATTR, tree, "", AT_EMPTY_PATH, attributes, sizeof attributes) < 0)
        exit(fail("idmapped mount"));
    return tree >= 0 && mkdir(target, 0755) == 0 && syscall(MOVE_MOUNT, tree, "", AT_FDCWD, target, FROM_FD) == 0;
}

static bool stage(const char *source, int number)
{
    char target[32];
    struct stat status;
    snprintf(target, sizeof target, STAGE "/%d", number);
    if (*source != '/')
        return stage_for(atoi(source), strchr(source, ':') + 1, target);
    if (stat(source, &status) == 0 && S_ISCHR(status.st_mode)) /* KVM, for a monitor */
        return mknod(target, S_IFCHR, status.st_rdev) == 0 && chmod(target, 0666) == 0;
    return stat(source, &status) == 0 &&
           (S_ISDIR(status.st_mode) ? mkdir(target, 0755) : mknod(target, S_IFREG, 0)) == 0 &&
           mount(source, target, NULL, MS_BIND | MS_REC, NULL) == 0;
}

/* The kernel allows one listener among a process's filters, and WSL2 may have taken it. */
static bool may_listen(void)
{
    struct sock_filter allow = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    return syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_NEW_LISTENER,
                   &(struct sock_fprog){1, &allow}) >= 0;
}

/* Goes `depth` sets of namespaces down, and does in each what a jail's set-up does. */
static bool may_nest(int depth)
{
    unsigned uid = geteuid(), gid = getegid();
    pid_t pid = syscall(SYS_clone, CLONE_NEWUSER | CLONE_NEWNS | CLONE_NEWPID | SIGCHLD, 0, 0, 0, 0);
    if (pid == 0)
        _exit(!(write_file("/proc/self/setgroups", "deny", 0) &&
                write_file("/proc/self/uid_map", "1000 %u 1", uid) &&
                write_file("/proc/self/gid_map", "1000 %u 1", gid) &&
                mount("proc", "/proc", "proc", MS_NOSUID | MS_NODEV, NULL) == 0 &&
                (depth == 1 || may_nest(depth - 1))));
    int status;
    return pid > 0 && waitpid(pid, &status, 0) == pid && status == 0;
}

static int probe(void)
{
    signal(SIGCHLD, SIG_DFL);
    int lacks = may_nest(2) ? 0 : NO_NESTED_NAMESPACES;
    if (unshare(CLONE_NEWUSER | CLONE_NEWNET) < 0 && unshare(CLONE_NEWUSER) == 0)
        lacks |= NO_NETWORK_NAMESPACE;
    return lacks | (may_listen() ? 0 : NO_SECCOMP_LISTENER);
}

static int run_as_owner(char **command)
{
    unsigned uid = geteuid(), gid = getegid();
    if (uid != 0 && !(unshare(CLONE_NEWUSER) == 0 && write_file("/proc/self/setgroups", "deny", 0) &&
                      write_file("/proc/self/uid_map", "0 %u 1", uid) && write_file("/proc/self/gid_map", "0 %u 1", gid)))
        return fail("user namespace");
    execvp(command[0], command);
    return fail(command[0]);
}

/* Returns only in the child. The parent exits after the last of its descendants. */
static void stay_as_guard(char *cgroup_fds)
{
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    pid_t nsjail = fork();
    if (nsjail < 0)
        exit(fail("fork"));
    if (nsjail == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        for (char *fd; (fd = strsep(&cgroup_fds, ",")); close(atoi(fd)))
            if (write(atoi(fd), "0", 1) != 1)
                exit(fail("cannot join a cgroup"));
        return;
    }
    struct pollfd ends[] = {{STDIN_FILENO, POLLRDHUP, 0}, {syscall(SYS_pidfd_open, nsjail, 0), POLLIN, 0}};
    poll(ends, 2, -1);
    /* nsjail kills its jail before it exits. */
    kill(nsjail, SIGTERM);
    while (wait(NULL) > 0)
        continue;
    exit(0);
}

int main(int argc, char **argv)
{
    if (argc == 2 && strcmp(argv[1], "--probe") == 0)
        return probe();
    if (argc > 2 && strcmp(argv[1], "--as-owner") == 0)
        return run_as_owner(argv + 2);
    signal(SIGCHLD, SIG_DFL);
    umask(022);
    /* With the service's mask, nsjail might never hear that it must end. */
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    if (argc > 2 && strcmp(argv[1], "--monitor") == 0) {
        signal(SIGTERM, SIG_DFL);
        stay_as_guard(argv[2]);
        argc -= 2, argv += 2;
    }
    int at = 1;
    for (; at < argc && strcmp(argv[at], "--") != 0; at++) {
        if (at == 1 && !open_stage())
            return fail("cannot reach a private folder through a mount namespace");
        if (!stage(argv[at], at - 1))
            return fail(argv[at]);
    }
    if (at + 1 >= argc)
        return 2;
    /* When the host runs out of memory, a jail should go before the worker or Redis. */
    int adjustment = open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC);
    if (adjustment >= 0 && write(adjustment, "900", 3) < 0)
        close(adjustment);
    /* A core_pattern that pipes to a program on the host ignores every limit but exactly this. */
    setrlimit(RLIMIT_CORE, &(struct rlimit){1, 1});
    /* Programs must start the same, whatever started the service. */
    for (int number = 1; number < NSIG; number++)
        signal(number, SIG_DFL);
    execv(argv[at + 1], argv + at + 1);
    return fail(argv[at + 1]);
}
