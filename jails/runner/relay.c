/* The relay's loop: it passes requests to the runner, with descriptors of the guest's own. */
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/reboot.h>
#include <sys/socket.h>
#include <termios.h>
#include <unistd.h>

#include "relay.h"

static int port, runner = -1, program_fd = -1;
static _Alignas(struct request) char received[1 << 20];

void die(const char *what)
{
    dprintf(STDERR_FILENO, "relay: %s: %s\n", what, strerror(errno));
    tcdrain(STDERR_FILENO);
    reboot(RB_AUTOBOOT); /* at which the monitor exits */
    _exit(1);
}

static void read_whole(void *target, size_t bytes)
{
    for (ssize_t size; bytes; target = (char *)target + size, bytes -= size)
        if ((size = read(port, target, bytes)) <= 0)
            die("the host has gone");
}

void send_frame(uint32_t kind, uint32_t channel, const void *content, size_t bytes)
{
    static char whole[sizeof(struct frame) + sizeof(struct reply) + ANSWER_BYTES];
    memcpy(whole, &(struct frame){kind, channel, bytes}, sizeof(struct frame));
    memcpy(whole + sizeof(struct frame), content, bytes);
    bytes += sizeof(struct frame);
    for (ssize_t at = 0, size; (size_t)at < bytes; at += size)
        if ((size = write(port, whole + at, bytes - at)) <= 0)
            die("the host has gone");
}

static void send_to_runner(const struct request *request, size_t bytes, const int *fds, size_t fd_count)
{
    union {
        struct cmsghdr header;
        char space[CMSG_SPACE(MAX_FDS * sizeof(int))];
    } control = {.header = {.cmsg_len = CMSG_LEN(fd_count * sizeof *fds), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS}};
    memcpy(CMSG_DATA(&control.header), fds, fd_count * sizeof *fds);
    struct iovec body = {(void *)request, bytes};
    struct msghdr message = {.msg_iov = &body, .msg_iovlen = 1, .msg_control = &control};
    message.msg_controllen = fd_count ? CMSG_SPACE(fd_count * sizeof *fds) : 0;
    if (sendmsg(runner, &message, MSG_NOSIGNAL) < 0)
        die("the jail has gone");
}

static void take_request(uint32_t channel_count, size_t bytes)
{
    uint32_t channels[MAX_STREAMS];
    int fds[MAX_FDS];
    size_t fd_count = 0, skipped = channel_count * sizeof *channels;
    errno = EPROTO;
    if (channel_count > MAX_STREAMS || bytes < skipped + offsetof(struct request, text))
        die("request");
    memcpy(channels, received, skipped);
    struct request *request = memmove(received, received + skipped, bytes -= skipped);
    if (request->operation == OP_LIMIT) {
        open_cgroup(request->number, request->option);
        return;
    }
    if (request->operation == OP_USAGE) { /* Files that come with it stay open for the next run. */
        struct {
            struct reply reply;
            struct usage usage;
        } answer = {{.kind = REPLY_DONE}, cgroup_usage()};
        send_frame(FRAME_MESSAGE, 0, &answer, sizeof answer);
        return;
    }
    for (; fd_count < channel_count; fd_count++)
        fds[fd_count] = end_for_run(channels[fd_count], request->run);
    if (request->operation == OP_FILTER)
        fds[fd_count++] = program_fd;
    if (request->operation == OP_RUN) {
        fds[fd_count++] = cgroup_entrance();
        request->processes++; /* so that the cgroup refuses first, and records that it did */
    }
    send_to_runner(request, bytes, fds, fd_count);
    if (channel_count)
        close_given_ends();
}

static void take_frame(void)
{
    struct frame frame;
    read_whole(&frame, sizeof frame);
    errno = EMSGSIZE;
    if (frame.bytes > sizeof received)
        die("frame");
    read_whole(received, frame.bytes);
    if (frame.kind == FRAME_START)
        runner = start_jail(received, frame.bytes, &program_fd);
    else if (frame.kind == FRAME_MESSAGE)
        take_request(frame.channel, frame.bytes);
    else
        take_channel_frame(&frame, received);
}

static void take_reply(void)
{
    const struct reply *reply = (const struct reply *)received;
    errno = EPIPE;
    ssize_t size = recv(runner, received, sizeof *reply + ANSWER_BYTES, 0);
    if (size < (ssize_t)sizeof *reply)
        die("the jail has gone");
    if (reply->kind == REPLY_ENDED)
        flush_channels(reply->run);
    send_frame(FRAME_MESSAGE, 0, received, size);
}

int main(void)
{
    port = boot();
    signal(SIGPIPE, SIG_IGN);
    send_frame(FRAME_BOOTED, 0, "", 0);
    for (;;) {
        struct pollfd sources[2 + MAX_CHANNELS] = {{port, POLLIN, 0}, {runner, POLLIN, 0}};
        watch_channels(sources + 2);
        if (poll(sources, 2 + MAX_CHANNELS, -1) < 0)
            continue;
        tend_channels(sources + 2);
        if (sources[1].revents)
            take_reply();
        if (sources[0].revents)
            take_frame();
    }
}
