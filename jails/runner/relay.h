/* The relay is a microVM's init. One serial port joins it to the host, and carries the runner's
 * socket and every stream as frames. engine/sandbox/microvm/frames.py mirrors them. */
#ifndef NSJUDGE_RELAY_H
#define NSJUDGE_RELAY_H

#include <poll.h>
#include <stddef.h>

#include "runner.h"

#define CHUNK_BYTES (64 * 1024)
#define MAX_CHANNELS 256

enum frame_kind {
    FRAME_BOOTED = 1, /* the guest's state may be saved */
    FRAME_START,      /* a `start`, and then nsjail's config */
    FRAME_MESSAGE,    /* to or from the runner. To it, `channel` is a count of channels that come first */
    FRAME_FILE,       /* opens a channel that is a read-only file */
    FRAME_INPUT,      /* opens a pipe that a run reads. The content is its mode */
    FRAME_OUTPUT,     /* the same, that it writes */
    FRAME_DATA,       /* on a pipe, the next comes only after FRAME_TAKEN, or at the run's end */
    FRAME_TAKEN,      /* to the host, with the count of bytes that the run has read */
    FRAME_END,
};

struct frame {
    uint32_t kind, channel, bytes;
};

struct start {
    int64_t seconds, nanoseconds;
    unsigned char seed[32];
};

/* The answer to OP_USAGE. */
struct usage {
    uint64_t peak_bytes, current_bytes, cached_bytes, kills, times_at_limit, refused_forks;
};

/* relay.c */
void send_frame(uint32_t kind, uint32_t channel, const void *content, size_t bytes);

/* relay_system.c */
int boot(void);
int start_jail(const char *content, size_t bytes, int *program_fd);
void open_cgroup(uint64_t memory_bytes, uint64_t processes);
int cgroup_entrance(void);
struct usage cgroup_usage(void);

/* relay_channels.c */
void take_channel_frame(const struct frame *frame, const char *content);
int end_for_run(uint32_t channel, uint32_t run);
void close_given_ends(void);
void watch_channels(struct pollfd *sources);
void tend_channels(const struct pollfd *sources);
void flush_channels(uint32_t run);

#endif
