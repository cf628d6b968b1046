/* The runner's loop: takes requests from the worker, reaps children and answers system calls. */
#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "runner.h"

#define HEADER_BYTES offsetof(struct request, text)
/* Since Linux 5.19: a signal does not restart a call that the runner is already making. */
#define WAIT_KILLABLE (1u << 5)

bool on_gvisor;
static int worker = -1;
static struct request request;
static struct answer *answer;
static struct {
    struct call_policy policy;
    struct sock_filter instructions[BPF_MAXINSNS];
} filter;
static size_t filter_length;
static bool is_template;
static unsigned place;

union descriptors {
    struct cmsghdr aligned;
    char space[CMSG_SPACE(MAX_FDS * sizeof(int))];
};

void die(const char *what)
{
    dprintf(STDERR_FILENO, "runner: %s: %s\n", what, strerror(errno));
    _exit(1);
}

/* The end of a PID 1 is the end of all below it, so a template outlives its copies. */
static _Noreturn void leave(void)
{
    while (is_template && (wait(NULL) > 0 || errno == EINTR))
        continue;
    _exit(0);
}

/* A forked interpreter reads this as zeros or lacks it, so it learns nothing of earlier runs. */
void *private_memory(size_t bytes)
{
    void *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED || madvise(memory, bytes, on_gvisor ? MADV_DONTFORK : MADV_WIPEONFORK) < 0)
        die("mmap");
    return memory;
}

void send_reply(const struct reply *reply, const int *fds, size_t fd_count)
{
    union descriptors control = {0};
    struct iovec body[] = {{(void *)reply, sizeof *reply}, {answer->text, answer->text_bytes}};
    struct msghdr message = {.msg_iov = body, .msg_iovlen = 2};
    if (fd_count) {
        message.msg_control = &control;
        message.msg_controllen = CMSG_SPACE(fd_count * sizeof *fds);
        struct cmsghdr *header = CMSG_FIRSTHDR(&message);
        header->cmsg_level = SOL_SOCKET;
        header->cmsg_type = SCM_RIGHTS;
        header->cmsg_len = CMSG_LEN(fd_count * sizeof *fds);
        memcpy(CMSG_DATA(header), fds, fd_count * sizeof *fds);
    }
    if (sendmsg(worker, &message, MSG_NOSIGNAL) < 0)
        leave();
}

static void send_done(int result, int fd)
{
    struct reply reply = {.kind = REPLY_DONE, .error = result < 0 ? -result : 0, .number = answer->number};
    send_reply(&reply, &fd, fd >= 0);
    answer->number = answer->text_bytes = 0;
    if (fd >= 0)
        close(fd);
}

/* Fills `request` and returns the size of its text. The jail ends when the worker has gone. */
static size_t receive(int *fds, size_t *fd_count)
{
    union descriptors control;
    struct iovec body = {&request, sizeof request - 2}; /* two paths always end in NUL */
    struct msghdr message = {
        .msg_iov = &body, .msg_iovlen = 1, .msg_control = &control, .msg_controllen = sizeof control};
    ssize_t size = recvmsg(worker, &message, MSG_CMSG_CLOEXEC);
    if (size <= 0)
        leave();
    errno = EMSGSIZE;
    if ((size_t)size < HEADER_BYTES || message.msg_flags & (MSG_TRUNC | MSG_CTRUNC))
        die("request");
    struct cmsghdr *header = CMSG_FIRSTHDR(&message);
    *fd_count = header ? (header->cmsg_len - CMSG_LEN(0)) / sizeof(int) : 0;
    if (header)
        memcpy(fds, CMSG_DATA(header), *fd_count * sizeof(int));
    return size - HEADER_BYTES;
}

/* Returns the descriptor that came with it, or -1. */
static int receive_filter(void)
{
    int fds[MAX_FDS];
    size_t fd_count, bytes = receive(fds, &fd_count);
    errno = EPROTO;
    if (request.operation != OP_FILTER || bytes < sizeof filter.policy || bytes > sizeof filter)
        die("first request");
    memcpy(&filter, request.text, bytes);
    filter_length = (bytes - sizeof filter.policy) / sizeof *filter.instructions;
    place = request.option;
    is_template = place == AS_TEMPLATE;
    on_gvisor = place & ON_GVISOR;
    explicit_bzero(&request, HEADER_BYTES + bytes);
    return fd_count ? fds[0] : -1;
}

bool load_filter_for_run(void)
{
    struct sock_fprog program = {filter_length, filter.instructions};
    return syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, &program) == 0;
}

/* The stricter filter is loaded once, here, and every run inherits it. It binds the runner too. */
static int load_filter(void)
{
    struct sock_fprog program = {filter_length, filter.instructions};
    unsigned flags = filter.policy.has_listener ? SECCOMP_FILTER_FLAG_NEW_LISTENER : 0;
    int result = syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags | WAIT_KILLABLE, &program);
    if (result < 0 && errno == EINVAL)
        result = syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, &program);
    if (result < 0)
        die("seccomp");
    return filter.policy.has_listener ? result : -1;
}

/* Makes a copy of this process for each socket that the worker sends. Returns only in a copy,
 * with its descriptor of /program. */
static int serve_as_template(void)
{
    signal(SIGCHLD, SIG_IGN); /* The kernel reaps the copies. */
    for (;;) {
        int fds[MAX_FDS], program_fd;
        size_t fd_count, bytes = receive(fds, &fd_count);
        errno = EPROTO;
        if (request.operation != OP_FORK || fd_count != 1)
            die("request to a template");
        pid_t pid = fork_jail(&request, filter.policy.own_network, &program_fd);
        explicit_bzero(&request, HEADER_BYTES + bytes);
        if (pid == 0) {
            is_template = false;
            signal(SIGCHLD, SIG_DFL);
            close(worker);
            worker = fds[0];
            return program_fd;
        }
        if (pid < 0)
            dprintf(STDERR_FILENO, "runner: clone(): %s\n", strerror(-pid));
        close(fds[0]);
    }
}

/* The requests whose reply has no descriptor. A negative result is an errno. */
static int answer_request(size_t text_bytes)
{
    switch (request.operation) {
    case OP_HOLD:
    case OP_READ:
    case OP_WRITE:
    case OP_RELEASE:
        return use_handle(&request, text_bytes, answer);
    case OP_SURVEY:
        survey_processes(answer);
        return 0;
    case OP_KILL_LARGEST:
        return kill_largest();
    case OP_REMOVE:
        return remove_file(request.text, request.option);
    case OP_RESET:
        return calls_left_trace() ? -EBUSY : reset_scratch();
    case OP_DESCRIBE:
        return describe_file(request.text, request.option, answer);
    case OP_LIST:
        return list_folder(request.text, request.number, answer);
    case OP_SPACE:
        return measure_space(request.text, answer);
    case OP_MOVE:
        return move_file(request.text);
    case OP_LINK:
        return make_link(request.text);
    case OP_SET_MODE:
        return set_mode(request.text, request.option, request.number);
    case OP_WATCH:
        return watch_folder(request.text, answer);
    case OP_UNWATCH:
        return stop_watching(request.option);
    case OP_EVENTS:
        return take_events(answer);
    case OP_PID:
        answer->number = pid_of_run(request.run);
        return 0;
    case OP_KILL_MARKED:
        kill_marked(request.number, request.run);
        return 0;
    default:
        return -ENOSYS;
    }
}

static __attribute__((noinline)) char **handle_request(void)
{
    int fds[MAX_FDS];
    size_t fd_count, text_bytes = receive(fds, &fd_count);
    switch (request.operation) {
    case OP_RUN: {
        char **arguments = start_run(&request, text_bytes, fds, fd_count);
        if (arguments)
            return arguments;
        break;
    }
    case OP_SIGNAL:
        signal_run(request.run, request.option);
        break;
    case OP_OPEN: {
        int fd = open_file(request.text, request.option);
        send_done(fd, fd);
        break;
    }
    case OP_PUT:
        put_file(request.text, text_bytes, request.option);
        break;
    default:
        send_done(answer_request(text_bytes), -1);
    }
    for (size_t i = 0; i < fd_count; i++)
        close(fds[i]);
    explicit_bzero(&request, HEADER_BYTES + text_bytes);
    return NULL;
}

static void handle_request_from(int socket)
{
    int usual = worker;
    worker = socket;
    handle_request();
    worker = usual;
}

/* What the handlers left on the stack would otherwise reach the next forked interpreter. */
static __attribute__((noinline)) void scrub_stack(void)
{
    char used[8192];
    explicit_bzero(used, sizeof used);
}

/* Keeps the low descriptors taken, so that a received one never sits where a stream must go. */
static void take_over_descriptors(void)
{
    worker = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, MAX_STREAMS);
    int null = open("/dev/null", O_RDWR);
    if (worker < 0 || null < 0)
        die("descriptors");
    for (int fd = 0; fd < MAX_STREAMS; fd++)
        if (fd != STDERR_FILENO && dup2(null, fd) < 0)
            die("dup2");
}

char **nsjudge_serve(unsigned starting_kb)
{
    /* Programs have our uid; this keeps them out of our memory and descriptors. */
    if (prctl(PR_SET_DUMPABLE, 0) < 0)
        die("prctl");
    take_over_descriptors();
    int given = receive_filter();
    if (place & RENAME_USER)
        rename_user();
    if (place & DISOWN_DEVICES)
        disown_devices();
    files_init(is_template ? serve_as_template() : place & IN_MICROVM ? given : -1);
    listing_init();
    answer = private_memory(sizeof *answer);
    int children = processes_init();
    /* With these the worker sees the jail's processes, and learns when the last has gone. */
    int handles[] = {open("/proc", O_RDONLY | O_DIRECTORY | O_CLOEXEC), syscall(SYS_pidfd_open, 1, 0)};
    bool is_guest = place & (IN_MICROVM | ON_GVISOR);
    if (!is_guest && (handles[0] < 0 || handles[1] < 0))
        die("/proc and pidfd_open");
    int listener = on_gvisor ? -1 : load_filter();
    calls_init(listener, &filter.policy);
    send_reply(&(struct reply){.kind = REPLY_DONE, .peak_resident_kb = starting_kb}, handles, is_guest ? 0 : 2);
    close(handles[0]);
    close(handles[1]);
    if (on_gvisor) /* where a program can open our descriptors in /proc, and could leave a note in the log */
        dup2(STDIN_FILENO, STDERR_FILENO);

    struct pollfd sources[] = {
        {listener, POLLIN, 0}, {children, POLLIN, 0}, {worker, POLLIN, 0}, {on_gvisor ? given : -1, POLLIN, 0}};
    for (;;) {
        if (poll(sources, 4, has_waiting_calls() ? 1 : -1) < 0 && errno != EINTR)
            die("poll");
        if (sources[0].revents)
            answer_next_call();
        else if (has_waiting_calls())
            retry_oldest_call();
        if (sources[1].revents)
            reap_children();
        char **arguments = sources[2].revents ? handle_request() : NULL;
        if (arguments)
            return arguments;
        if (sources[3].revents)
            handle_request_from(given);
        scrub_stack();
    }
}
