/* The system calls that the filter hands to the runner: those it refuses, and those whose answer
 * depends on which file or address they name. jails/seccomp.yaml says which is which. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/openat2.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/inotify.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/un.h>
#include <unistd.h>

#include "runner.h"

/* The filter lets the runner's own calls through by this descriptor, which no run can have. */
#define BORROWED_FD RUN_DESCRIPTORS
#define MAX_WAITING_CONNECTS 64
#define READING (IN_ACCESS | IN_OPEN | IN_CLOSE_NOWRITE)

/* A handler returns the call's result, a negative errno, or one of these. */
enum { LET_THROUGH = -5000, REFUSE, TRY_AGAIN };

static int listener = -1;
static struct call_policy policy;
static bool left_trace;
/* Calls of connect that wait for room in a listening socket's queue. */
static struct seccomp_notif *waiting;
static int waiting_count;

void calls_init(int listener_fd, const struct call_policy *given)
{
    listener = listener_fd;
    policy = *given;
    waiting = private_memory(MAX_WAITING_CONNECTS * sizeof *waiting);
}

void note_trace(void)
{
    left_trace = true;
}

bool calls_left_trace(void)
{
    return left_trace;
}

static int open_of_caller(const struct seccomp_notif *call, const char *name, int flags)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%u/%s", call->pid, name);
    return open(path, flags | O_CLOEXEC);
}

/* Opens the file that the call's first argument names, for looking at only. */
static int open_argument(const struct seccomp_notif *call)
{
    char name[32];
    snprintf(name, sizeof name, "fd/%d", (int)call->data.args[0]);
    int fd = open_of_caller(call, name, O_PATH);
    return fd >= 0 ? fd : errno == ENOENT ? -EBADF : -EACCES;
}

/* Every mount that a jail shares with the host or with other jails is read-only. */
static bool is_shared(int fd)
{
    struct statfs mount;
    return fstatfs(fd, &mount) < 0 || mount.f_flags & ST_RDONLY;
}

static int answer_without_effect(const struct seccomp_notif *call)
{
    int fd = open_argument(call);
    if (fd >= 0)
        close(fd);
    return fd == -EBADF ? fd : 0;
}

static int answer_lock(const struct seccomp_notif *call)
{
    int fd = open_argument(call);
    if (fd < 0)
        return fd == -EBADF ? fd : -ENOLCK;
    struct stat status;
    bool shared = is_shared(fd);
    /* A lock on /work itself could outlast the run, in a descriptor left in transit. */
    left_trace |= !shared && (fstat(fd, &status) < 0 || S_ISDIR(status.st_mode));
    close(fd);
    return shared ? 0 : LET_THROUGH;
}

/* Copies an address out of the caller, so that what is checked is also what is used. */
static int read_address(const struct seccomp_notif *call, int argument, struct sockaddr_storage *address)
{
    socklen_t size = call->data.args[argument + 1];
    if (size < sizeof address->ss_family || size >= sizeof *address)
        return -EINVAL;
    int memory = open_of_caller(call, "mem", O_RDONLY);
    if (memory < 0)
        return -EACCES;
    memset(address, 0, sizeof *address);
    bool whole = pread(memory, address, size, call->data.args[argument]) == (ssize_t)size;
    close(memory);
    if (!whole)
        return -EFAULT;
    if (policy.has_loopback)
        return size;
    if (address->ss_family == AF_UNSPEC)
        return -EINVAL;
    return address->ss_family == AF_UNIX ? (int)size : REFUSE;
}

static pid_t process_of(const struct seccomp_notif *call)
{
    char status[512] = {0};
    int fd = open_of_caller(call, "status", O_RDONLY);
    if (fd < 0)
        return -1;
    char *line = read(fd, status, sizeof status - 1) > 0 ? strstr(status, "\nTgid:") : NULL;
    close(fd);
    return line ? atoi(line + strlen("\nTgid:")) : -1;
}

/* Makes BORROWED_FD the descriptor that the call's first argument names. */
static int borrow_descriptor(const struct seccomp_notif *call)
{
    int process = syscall(SYS_pidfd_open, process_of(call), 0, BORROWED_FD);
    if (process < 0)
        return -EACCES;
    int moved = dup3(process, BORROWED_FD, O_CLOEXEC);
    close(process);
    if (moved < 0)
        return -EACCES;
    int fd = syscall(SYS_pidfd_getfd, BORROWED_FD, (int)call->data.args[0], 0);
    if (fd < 0)
        return errno == EBADF ? -EBADF : -EACCES;
    moved = dup3(fd, BORROWED_FD, O_CLOEXEC);
    close(fd);
    return moved < 0 ? -EACCES : 0;
}

static void ignore(int number)
{
    (void)number;
}

/* The runner must never block, and the caller decides whether its socket does: a timer ends it. */
static int connect_briefly(const void *address, socklen_t size)
{
    static const struct itimerval often = {{0, 1000}, {0, 1000}}, never;
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = ignore}, NULL);
    setitimer(ITIMER_REAL, &often, NULL);
    int result = connect(BORROWED_FD, address, size) < 0 ? -errno : 0;
    setitimer(ITIMER_REAL, &never, NULL);
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
    return result == -EINTR ? TRY_AGAIN : result;
}

/* A read-only mount does not stop a connection to a socket file, so this does. */
static int connect_to_file(int folder, const char *path)
{
    struct open_how how = {.flags = O_PATH | O_CLOEXEC, .resolve = RESOLVE_NO_MAGICLINKS};
    int file = syscall(SYS_openat2, folder, path, &how, sizeof how);
    if (file < 0)
        return -errno;
    struct sockaddr_un opened = {.sun_family = AF_UNIX};
    snprintf(opened.sun_path, sizeof opened.sun_path, "/proc/self/fd/%d", file);
    int result = is_shared(file) ? -EACCES : connect_briefly(&opened, sizeof opened);
    close(file);
    return result;
}

static int bind_to_file(int folder, const void *address, socklen_t size)
{
    int result = fchdir(folder) < 0 || bind(BORROWED_FD, address, size) < 0 ? -errno : 0;
    if (chdir("/work") < 0)
        die("/work");
    return result;
}

static int use_address(const struct seccomp_notif *call, const struct sockaddr_storage *address, int size)
{
    const char *path = ((const struct sockaddr_un *)address)->sun_path;
    bool binds = call->data.nr == SYS_bind;
    if (address->ss_family != AF_UNIX || *path == '\0') {
        /* A port or an abstract name belongs to the network namespace, where no reset can remove it. */
        if (!policy.own_network)
            return -EACCES;
        left_trace |= binds;
        if (binds)
            return bind(BORROWED_FD, (const void *)address, size) < 0 ? -errno : 0;
        return connect_briefly(address, size);
    }
    int folder = open_of_caller(call, "cwd", O_PATH);
    if (folder < 0)
        return -EACCES;
    int result = binds ? bind_to_file(folder, address, size) : connect_to_file(folder, path);
    close(folder);
    return result;
}

static int answer_address(const struct seccomp_notif *call)
{
    struct sockaddr_storage address;
    bool sends = call->data.nr == SYS_sendto;
    int size = read_address(call, sends ? 4 : 1, &address);
    if (size < 0)
        return size;
    /* A jail's Unix sockets send only to their peer, whatever the address, and its others stay inside. */
    if (sends)
        return LET_THROUGH;
    int result = borrow_descriptor(call);
    if (result == 0)
        result = use_address(call, &address, size);
    close(BORROWED_FD);
    return result;
}

/* Libraries make an Internet datagram socket only to ask it for the host's interfaces. They get a
 * Unix socket, which knows of none; giving it an Internet address is the attempt on the network. */
static int answer_with_unplugged_socket(const struct seccomp_notif *call)
{
    int family = call->data.args[0], type = call->data.args[1];
    if ((family != AF_INET && family != AF_INET6) || (type & 0xF) != SOCK_DGRAM)
        return REFUSE;
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | (type & SOCK_NONBLOCK), 0);
    if (fd < 0)
        return -errno;
    struct seccomp_notif_addfd gift = {
        .id = call->id, .srcfd = fd, .newfd_flags = type & SOCK_CLOEXEC ? O_CLOEXEC : 0};
    int theirs = ioctl(listener, SECCOMP_IOCTL_NOTIF_ADDFD, &gift);
    int result = theirs < 0 ? -errno : theirs;
    close(fd);
    return result;
}

/* A watch on a shared file would tell when other jails read it, so it gets no such events. */
static int answer_watch(const struct seccomp_notif *call)
{
    static char path[PATH_MAX];
    uint32_t mask = call->data.args[2];
    int memory = open_of_caller(call, "mem", O_RDONLY), folder = open_of_caller(call, "cwd", O_PATH);
    ssize_t size = pread(memory, path, sizeof path, call->data.args[1]);
    struct open_how how = {
        .flags = O_PATH | O_CLOEXEC | (mask & IN_DONT_FOLLOW ? O_NOFOLLOW : 0), .resolve = RESOLVE_NO_MAGICLINKS};
    errno = EFAULT;
    int file = size > 0 && memchr(path, '\0', size) ? syscall(SYS_openat2, folder, path, &how, sizeof how) : -1;
    int result = file < 0 ? -errno : borrow_descriptor(call);
    if (result == 0) {
        if (is_shared(file))
            mask = (mask & ~READING) | IN_DELETE_SELF;
        result = inotify_add_watch(BORROWED_FD, name_of(file).text, mask & ~IN_DONT_FOLLOW);
        result = result < 0 ? -errno : result;
    }
    close(BORROWED_FD), close(file), close(folder), close(memory);
    return result;
}

uint32_t action_for(int call)
{
    for (int i = 0; i < MAX_SUPERVISED; i++)
        if (policy.supervised[i].number == call)
            return policy.supervised[i].action;
    return 0;
}

static int decide(const struct seccomp_notif *call)
{
    switch (action_for(call->data.nr)) {
    case CALL_OWN_FILES:
        return answer_lock(call);
    case CALL_NO_EFFECT:
        return answer_without_effect(call);
    case CALL_OWN_SOCKETS:
        return answer_address(call);
    case CALL_UNPLUGGED:
        return answer_with_unplugged_socket(call);
    case CALL_OWN_WATCHES:
        return answer_watch(call);
    default:
        return REFUSE;
    }
}

static void answer(const struct seccomp_notif *call)
{
    int result = decide(call);
    if (result == REFUSE) {
        refuse_call(call->pid, call->data.nr);
        return;
    }
    if (result == TRY_AGAIN && waiting_count < MAX_WAITING_CONNECTS) {
        waiting[waiting_count++] = *call;
        return;
    }
    struct seccomp_notif_resp response = {.id = call->id};
    if (result == LET_THROUGH)
        response.flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE;
    else if (result < 0)
        response.error = result == TRY_AGAIN ? -EAGAIN : result;
    else
        response.val = result;
    ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND, &response);
}

void answer_next_call(void)
{
    struct seccomp_notif call = {0};
    /* It fails if the caller has been killed meanwhile; the call was never made then. */
    if (ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, &call) == 0)
        answer(&call);
}

bool has_waiting_calls(void)
{
    return waiting_count > 0;
}

void retry_oldest_call(void)
{
    struct seccomp_notif call = waiting[0];
    memmove(waiting, waiting + 1, --waiting_count * sizeof *waiting);
    if (ioctl(listener, SECCOMP_IOCTL_NOTIF_ID_VALID, &call.id) == 0)
        answer(&call);
}
