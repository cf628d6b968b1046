/* An ordinary program that a workspace runs, since its root may have no shell and no Python.
 *
 * helper start FOLDER COMMAND...                    finds the command on the PATH, and becomes it
 * helper terminal COLUMNS ROWS FOLDER COMMAND...    runs it on a terminal that our streams drive
 * helper forward PORT                               hands connections on loopback to the host */
#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

/* A terminal reads new sizes here. The forwarder asks here for a socket to the host. */
#define CONTROL_FD 3
#define MAX_CONNECTIONS 64

/* Bytes on their way from one descriptor to another. `from` is -1 once it has ended. */
struct flow {
    int from, to;
    size_t start, end;
    char bytes[16384];
};

static _Noreturn void fail(const char *what, int status)
{
    dprintf(STDERR_FILENO, "%s: %s\n", what, errno == ENOENT && status == 127 ? "not found" : strerror(errno));
    _exit(status);
}

static struct pollfd awaited_by(const struct flow *flow)
{
    return flow->start < flow->end ? (struct pollfd){flow->to, POLLOUT, 0} : (struct pollfd){flow->from, POLLIN, 0};
}

/* Reads or writes once. Returns false if that moved nothing. */
static bool advance(struct flow *flow)
{
    bool writes = flow->start < flow->end;
    ssize_t size = writes ? write(flow->to, flow->bytes + flow->start, flow->end - flow->start)
                          : read(flow->from, flow->bytes, sizeof flow->bytes);
    if (size > 0 && writes)
        flow->start += size;
    else if (size > 0)
        flow->start = 0, flow->end = size;
    else if (size == 0 || (errno != EAGAIN && errno != EINTR))
        flow->from = -1, flow->start = flow->end = 0;
    return size > 0;
}

static _Noreturn void start(char **words)
{
    if (chdir(words[0]) < 0)
        fail(words[0], 126);
    execvp(words[1], words + 1);
    fail(words[1], errno == ENOENT ? 127 : 126);
}

static _Noreturn void end_as(int status)
{
    if (WIFSIGNALED(status)) {
        sigset_t all;
        sigfillset(&all);
        sigprocmask(SIG_UNBLOCK, &all, NULL);
        raise(WTERMSIG(status));
    }
    _exit(WEXITSTATUS(status));
}

static _Noreturn void run_on_terminal(char **words)
{
    struct winsize size = {.ws_col = atoi(words[0]), .ws_row = atoi(words[1])};
    int master = posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC | O_NONBLOCK);
    int slave = master < 0 || unlockpt(master) < 0 ? -1 : open(ptsname(master), O_RDWR | O_NOCTTY | O_CLOEXEC);
    if (slave < 0 || ioctl(master, TIOCSWINSZ, &size) < 0)
        fail("terminal", 126);
    sigset_t all, before;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &before);
    int signals = signalfd(-1, &all, SFD_CLOEXEC), status;
    pid_t child = fork();
    if (child < 0)
        fail("fork", 126);
    if (child == 0) {
        sigprocmask(SIG_SETMASK, &before, NULL);
        if (setsid() < 0 || ioctl(slave, TIOCSCTTY, 0) < 0)
            fail("terminal", 126);
        for (int fd = 0; fd < CONTROL_FD; fd++)
            dup2(slave, fd);
        close(CONTROL_FD);
        start(words + 2);
    }
    static struct flow typed, shown;
    typed.from = STDIN_FILENO, typed.to = shown.from = master, shown.to = STDOUT_FILENO;
    for (int control = CONTROL_FD; waitpid(child, &status, WNOHANG) == 0;) {
        struct pollfd sources[] = {{control, POLLIN, 0}, awaited_by(&typed), awaited_by(&shown), {signals, POLLIN, 0}};
        struct signalfd_siginfo signal;
        poll(sources, 4, -1);
        if (sources[0].revents) {
            if (read(control, &size, 2 * sizeof size.ws_row) > 0)
                ioctl(master, TIOCSWINSZ, &size);
            else
                control = -1;
        }
        if (sources[1].revents && !advance(&typed) && typed.from < 0)
            typed.bytes[typed.end++] = 4; /* The end of input is Ctrl-D. */
        if (sources[2].revents)
            advance(&shown);
        if (sources[3].revents && read(signals, &signal, sizeof signal) > 0 && signal.ssi_signo != SIGCHLD)
            kill(signal.ssi_signo == SIGINT && tcgetpgrp(master) > 0 ? -tcgetpgrp(master) : child, signal.ssi_signo);
    }
    /* Bounded, since what it has left behind may go on writing. */
    for (int round = 0; round < 256 && advance(&shown); round++)
        continue;
    end_as(status);
}

/* Returns a socket whose other end the host has, or -1 if the host takes no more. */
static int socket_to_host(void)
{
    union {
        struct cmsghdr aligned;
        char space[CMSG_SPACE(sizeof(int))];
    } control;
    char byte = '?';
    struct iovec body = {&byte, 1};
    struct msghdr message = {.msg_iov = &body, .msg_iovlen = 1, .msg_control = &control, .msg_controllen = sizeof control};
    if (write(CONTROL_FD, &byte, 1) != 1 || recvmsg(CONTROL_FD, &message, 0) != 1)
        _exit(1);
    int fd = -1;
    if (CMSG_FIRSTHDR(&message))
        memcpy(&fd, CMSG_DATA(CMSG_FIRSTHDR(&message)), sizeof fd);
    fcntl(fd, F_SETFL, O_NONBLOCK);
    return fd;
}

static _Noreturn void forward(int port)
{
    struct sockaddr_in address = {AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}, {0}};
    int listener = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0), one = 1;
    setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &one, sizeof one);
    if (bind(listener, (void *)&address, sizeof address) < 0 || listen(listener, 128) < 0 || write(CONTROL_FD, "!", 1) != 1)
        fail("forward", 1);
    signal(SIGPIPE, SIG_IGN);
    static struct flow flows[2 * MAX_CONNECTIONS];
    for (int count = 0;;) {
        struct pollfd sources[2 * MAX_CONNECTIONS + 1];
        for (int i = 0; i < count; i++)
            sources[i] = awaited_by(&flows[i]);
        sources[count] = (struct pollfd){count < 2 * MAX_CONNECTIONS ? listener : -1, POLLIN, 0};
        poll(sources, count + 1, -1);
        bool has_caller = sources[count].revents;
        for (int i = 0; i < count; i++)
            if (sources[i].revents && !advance(&flows[i]) && flows[i].from < 0)
                shutdown(flows[i].to, SHUT_WR);
        for (int i = count - 2; i >= 0; i -= 2) {
            if (flows[i].from >= 0 || flows[i + 1].from >= 0)
                continue;
            close(flows[i].to);
            close(flows[i + 1].to);
            memmove(&flows[i], &flows[count -= 2], 2 * sizeof *flows);
        }
        int caller = has_caller ? accept4(listener, NULL, NULL, SOCK_NONBLOCK) : -1;
        int host = caller < 0 ? -1 : socket_to_host();
        if (host >= 0) {
            flows[count++] = (struct flow){.from = caller, .to = host};
            flows[count++] = (struct flow){.from = host, .to = caller};
        } else if (caller >= 0) {
            close(caller);
        }
    }
}

int main(int count, char **words)
{
    if (count >= 4 && strcmp(words[1], "start") == 0)
        start(words + 2);
    if (count >= 6 && strcmp(words[1], "terminal") == 0)
        run_on_terminal(words + 2);
    if (count == 3 && strcmp(words[1], "forward") == 0)
        forward(atoi(words[2]));
    return 2;
}
