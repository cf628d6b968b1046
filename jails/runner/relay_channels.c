/* The guest's side of each stream: a sealed file, or a pipe whose other end a run has. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "relay.h"

#define PAGE_BYTES 4096
/* The most that a pipe can be made to hold. */
#define MOST_PIPE_BYTES (1 << 20)

static struct channel {
    uint32_t number, kind, run; /* `kind` is that of the frame that opened it, or 0 */
    int ours, theirs;
    /* For output: a chunk has not been taken. For input: one is being read, up to `written_bytes`. */
    bool is_busy;
    char *chunk;
    uint32_t chunk_bytes, written_bytes;
} channels[MAX_CHANNELS];

#define EACH_CHANNEL struct channel *channel = channels; channel < channels + MAX_CHANNELS; channel++

static struct channel *find(uint32_t number)
{
    for (EACH_CHANNEL)
        if (channel->kind && channel->number == number)
            return channel;
    return NULL;
}

static void drop(struct channel *channel)
{
    close(channel->ours);
    free(channel->chunk);
    *channel = (struct channel){0};
}

static void open_channel(const struct frame *frame, const char *content)
{
    struct channel *channel = channels;
    errno = EMFILE;
    while (channel->kind)
        if (++channel == channels + MAX_CHANNELS)
            die("channels");
    *channel = (struct channel){.number = frame->channel, .kind = frame->kind, .ours = -1};
    if (frame->kind == FRAME_FILE) {
        if ((channel->theirs = memfd_create("input", MFD_CLOEXEC | MFD_ALLOW_SEALING)) < 0)
            die("memfd_create");
        return;
    }
    int ends[2], is_input = frame->kind == FRAME_INPUT;
    uint32_t mode;
    memcpy(&mode, content, sizeof mode);
    if (pipe2(ends, O_CLOEXEC) < 0 || fchmod(ends[0], mode) < 0 || fcntl(ends[is_input], F_SETFL, O_NONBLOCK) < 0)
        die("pipe");
    channel->ours = ends[is_input], channel->theirs = ends[!is_input];
    /* A pipe of one page is writable only when it is empty, which tells what the run has read. */
    if (is_input && (fcntl(ends[0], F_SETPIPE_SZ, PAGE_BYTES) < 0 || !(channel->chunk = malloc(CHUNK_BYTES))))
        die("pipe");
}

void take_channel_frame(const struct frame *frame, const char *content)
{
    if (frame->kind == FRAME_FILE || frame->kind == FRAME_INPUT || frame->kind == FRAME_OUTPUT) {
        open_channel(frame, content);
        return;
    }
    struct channel *channel = find(frame->channel);
    if (!channel) /* Its end crossed this frame. */
        return;
    if (frame->kind == FRAME_END) {
        drop(channel);
    } else if (frame->kind == FRAME_TAKEN) {
        channel->is_busy = false;
    } else if (channel->kind == FRAME_FILE) {
        if (write(channel->theirs, content, frame->bytes) != (ssize_t)frame->bytes)
            die("the input does not fit in the guest's memory");
    } else if (channel->kind == FRAME_INPUT && frame->bytes <= CHUNK_BYTES) {
        memcpy(channel->chunk, content, channel->chunk_bytes = frame->bytes);
        channel->written_bytes = 0, channel->is_busy = true;
    }
}

int end_for_run(uint32_t number, uint32_t run)
{
    struct channel *channel = find(number);
    errno = EPROTO;
    if (!channel)
        die("channel");
    channel->run = run;
    if (channel->kind == FRAME_FILE) {
        lseek(channel->theirs, 0, SEEK_SET);
        fcntl(channel->theirs, F_ADD_SEALS, F_SEAL_SEAL | F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_WRITE);
    }
    return channel->theirs;
}

void close_given_ends(void)
{
    for (EACH_CHANNEL) {
        if (!channel->kind)
            continue;
        close(channel->theirs);
        channel->theirs = -1;
        if (channel->kind == FRAME_FILE)
            drop(channel);
    }
}

void watch_channels(struct pollfd *sources)
{
    for (EACH_CHANNEL) {
        bool is_input = channel->kind == FRAME_INPUT, may_read = channel->kind == FRAME_OUTPUT && !channel->is_busy;
        short events = may_read ? POLLIN : channel->is_busy ? POLLOUT : 0;
        *sources++ = (struct pollfd){is_input || may_read ? channel->ours : -1, events, 0};
    }
}

static void finish(struct channel *channel)
{
    send_frame(FRAME_END, channel->number, "", 0);
    drop(channel);
}

/* Returns how many bytes it has sent. */
static size_t send_output(struct channel *channel)
{
    static char chunk[CHUNK_BYTES];
    ssize_t size = read(channel->ours, chunk, sizeof chunk);
    if (size == 0)
        finish(channel);
    if (size <= 0)
        return 0;
    channel->is_busy = true;
    send_frame(FRAME_DATA, channel->number, chunk, size);
    return size;
}

static uint32_t unread_bytes(const struct channel *channel)
{
    int bytes = 0;
    ioctl(channel->ours, FIONREAD, &bytes);
    return bytes;
}

static void report_taken(struct channel *channel)
{
    uint32_t unread = unread_bytes(channel);
    uint32_t bytes = unread < channel->written_bytes ? channel->written_bytes - unread : 0;
    if (channel->is_busy)
        send_frame(FRAME_TAKEN, channel->number, &bytes, sizeof bytes);
    channel->is_busy = false;
}

static void feed_input(struct channel *channel, short events)
{
    uint32_t left_bytes = channel->chunk_bytes - channel->written_bytes;
    if (events & POLLERR) {
        report_taken(channel);
        finish(channel);
    } else if (events & POLLOUT && unread_bytes(channel)) { /* The run has enlarged the pipe. */
        fcntl(channel->ours, F_SETPIPE_SZ, PAGE_BYTES);
    } else if (events & POLLOUT && !left_bytes) {
        report_taken(channel);
    } else if (events & POLLOUT) {
        ssize_t size = write(channel->ours, channel->chunk + channel->written_bytes, MIN(left_bytes, PAGE_BYTES));
        channel->written_bytes += size > 0 ? size : 0;
    }
}

void tend_channels(const struct pollfd *sources)
{
    for (EACH_CHANNEL) {
        short events = sources++->revents;
        if (events && channel->kind == FRAME_INPUT)
            feed_input(channel, events);
        else if (events)
            send_output(channel);
    }
}

/* The host must know all that a run has read and written before it hears of its end. */
void flush_channels(uint32_t run)
{
    for (EACH_CHANNEL) {
        struct pollfd source = {channel->ours, POLLOUT, 0};
        if (channel->kind == FRAME_INPUT && channel->run == run && poll(&source, 1, 0) > 0)
            feed_input(channel, source.revents & POLLERR);
        for (size_t sent = 0, size = 1; size && sent <= MOST_PIPE_BYTES; sent += size)
            size = channel->kind == FRAME_OUTPUT && channel->run == run ? send_output(channel) : 0;
    }
}
