/* WASI's calls on descriptors. */
#define _GNU_SOURCE
#include "nsjudge_wasi_files.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* How long the rest of a line is waited for. */
enum { PATIENCE_MS = 1000 };
enum { MOST_VECTORS = 1024, PIPE_BYTES = 1 << 16 };

Descriptor descriptors[MOST_DESCRIPTORS];

uint32_t outcome(long result) {
    static const uint8_t NUMBERS[] = {
        [EACCES] = 2,   [EBADF] = 8,   [EEXIST] = 20,       [EFBIG] = 22,     [EINVAL] = 28,
        [EISDIR] = 31,  [EMFILE] = 33, [ENAMETOOLONG] = 37, [ENOENT] = 44,    [ENOMEM] = 48,
        [ENOSPC] = 51,  [EPERM] = 63,  [ENOTDIR] = 54,      [ENOTEMPTY] = 55, [EPIPE] = 64,
        [EROFS] = 69,   [ESPIPE] = 70, [EXDEV] = 75,
    };
    if (result >= 0)
        return WASI_OK;
    return (size_t)errno < sizeof NUMBERS && NUMBERS[errno] ? NUMBERS[errno] : WASI_IO;
}

uint8_t type_of(mode_t mode) {
    return S_ISDIR(mode) ? FOLDER : S_ISREG(mode) ? REGULAR_FILE : OTHER;
}

Descriptor described(int fd, const char *path) {
    struct stat status = {0};
    fstat(fd, &status);
    char *folder = path && S_ISDIR(status.st_mode) ? strdup(path) : NULL;
    bool is_pipe = type_of(status.st_mode) == OTHER;
    return (Descriptor){.is_open = true, .is_pipe = is_pipe, .fd = fd, .folder = folder};
}

/* Reading and writing */

/* Reads up to the end of a line, however the writer's pieces happen to arrive. The number of
   reads, and so the fuel, then depends only on what was written. */
static ssize_t read_line(Descriptor *from, char *to, size_t size, bool has_begun) {
    if (!from->taken && !(from->taken = malloc(PIPE_BYTES)))
        return -1;
    size_t done = 0;
    while (done < size && (!done || to[done - 1] != '\n')) {
        if (from->start == from->end) {
            struct pollfd watched = {from->fd, POLLIN, 0};
            if ((done || has_begun) && !poll(&watched, 1, from->lacks_lines ? 0 : PATIENCE_MS)) {
                from->lacks_lines = true;
                break;
            }
            ssize_t got = read(from->fd, from->taken, PIPE_BYTES);
            if (got <= 0)
                return done ? (ssize_t)done : got;
            from->start = 0, from->end = got;
        }
        to[done++] = from->taken[from->start++];
    }
    return done;
}

static ssize_t write_all(int fd, const char *bytes, size_t size) {
    size_t done = 0;
    while (done < size) {
        ssize_t written = write(fd, bytes + done, size - done);
        if (written < 0)
            return done ? (ssize_t)done : -1;
        done += written;
    }
    return done;
}

/* `a` starts with a descriptor and a list of buffers. An `offset` of -1 is the file's own. */
static uint32_t transfer(const uint64_t *a, bool is_write, off_t offset, uint64_t total_at) {
    DESCRIPTOR(file, a[0]);
    if (a[2] > MOST_VECTORS)
        return WASI_INVAL;
    uint64_t total = 0;
    for (uint64_t i = 0; i < a[2]; i++) {
        size_t size = number_at(a[1] + 8 * i + 4, 4);
        if (!size)
            continue;
        char *bytes = guest(number_at(a[1] + 8 * i, 4), size);
        ssize_t done;
        if (offset >= 0 && is_write)
            done = pwrite(file->fd, bytes, size, offset + total);
        else if (offset >= 0)
            done = pread(file->fd, bytes, size, offset + total);
        else if (is_write)
            done = write_all(file->fd, bytes, size);
        else if (file->is_pipe)
            done = read_line(file, bytes, size, total > 0);
        else
            done = read(file->fd, bytes, size);
        if (done < 0 && !total)
            return outcome(done);
        total += done > 0 ? done : 0;
        if (done != (ssize_t)size || (file->is_pipe && !is_write && bytes[size - 1] == '\n'))
            break;
    }
    burn(total);
    put32(total_at, total);
    return WASI_OK;
}

static uint32_t fd_read(const uint64_t *a) { return transfer(a, false, -1, a[3]); }

static uint32_t fd_write(const uint64_t *a) { return transfer(a, true, -1, a[3]); }

static uint32_t fd_pread(const uint64_t *a) {
    return (off_t)a[3] < 0 ? WASI_INVAL : transfer(a, false, a[3], a[4]);
}

static uint32_t fd_pwrite(const uint64_t *a) {
    return (off_t)a[3] < 0 ? WASI_INVAL : transfer(a, true, a[3], a[4]);
}

/* Descriptors */

static uint32_t fd_seek(const uint64_t *a) {
    DESCRIPTOR(file, a[0]);
    if (a[2] > SEEK_END) /* WASI numbers the three origins as Linux does. */
        return WASI_INVAL;
    off_t position = lseek(file->fd, a[1], a[2]);
    if (position >= 0)
        put64(a[3], position);
    return outcome(position);
}

static uint32_t fd_tell(const uint64_t *a) { return fd_seek((uint64_t[]){a[0], 0, SEEK_CUR, a[1]}); }

static uint32_t fd_close(const uint64_t *a) {
    DESCRIPTOR(file, a[0]);
    if (file->fd != STDERR_FILENO) /* The host says there why the program crashed. */
        close(file->fd);
    free(file->folder);
    free(file->taken);
    *file = (Descriptor){0};
    return WASI_OK;
}

static uint32_t fd_renumber(const uint64_t *a) {
    DESCRIPTOR(from, a[0]);
    DESCRIPTOR(to, a[1]);
    if (from != to) {
        fd_close(&a[1]);
        *to = *from;
        *from = (Descriptor){0};
    }
    return WASI_OK;
}

static uint32_t fd_sync(const uint64_t *a) {
    DESCRIPTOR(file, a[0]);
    return file->is_pipe ? WASI_INVAL : WASI_OK;
}

static uint32_t fd_fdstat_get(const uint64_t *a) {
    DESCRIPTOR(file, a[0]);
    uint64_t type = file->folder ? FOLDER : file->is_pipe ? OTHER : REGULAR_FILE;
    put64(a[1], type | (fcntl(file->fd, F_GETFL) & O_APPEND ? APPEND << 16 : 0));
    /* All rights, for itself and what is opened from it. The host's own modes still hold. */
    put64(a[1] + 8, UINT32_MAX >> 2);
    put64(a[1] + 16, UINT32_MAX >> 2);
    return WASI_OK;
}

static uint32_t fd_fdstat_set_flags(const uint64_t *a) {
    DESCRIPTOR(file, a[0]);
    return a[1] & ~APPEND ? WASI_NOTSUP : outcome(fcntl(file->fd, F_SETFL, a[1] ? O_APPEND : 0));
}

/* Only a file's type and size are told. Its times and its inode differ from run to run. */
uint32_t tell_status(int result, const struct stat *status, uint64_t address) {
    if (result < 0)
        return outcome(result);
    memset(guest(address, 64), 0, 64);
    put64(address + 16, type_of(status->st_mode));
    put64(address + 24, 1);
    put64(address + 32, S_ISREG(status->st_mode) ? status->st_size : 0);
    return WASI_OK;
}

static uint32_t fd_filestat_get(const uint64_t *a) {
    DESCRIPTOR(file, a[0]);
    struct stat status;
    return tell_status(fstat(file->fd, &status), &status, a[1]);
}

static uint32_t fd_filestat_set_size(const uint64_t *a) {
    DESCRIPTOR(file, a[0]);
    return outcome(ftruncate(file->fd, a[1]));
}

static uint32_t fd_prestat_get(const uint64_t *a) {
    DESCRIPTOR(folder, a[0]);
    if (!folder->given_as)
        return WASI_BADF;
    put64(a[1], (uint64_t)strlen(folder->given_as) << 32);
    return WASI_OK;
}

static uint32_t fd_prestat_dir_name(const uint64_t *a) {
    DESCRIPTOR(folder, a[0]);
    if (!folder->given_as)
        return WASI_BADF;
    strncpy(guest(a[1], a[2]), folder->given_as, a[2]);
    return WASI_OK;
}

const Call FILE_CALLS[] = {
    {"fd_read", "iiii", fd_read},
    {"fd_write", "iiii", fd_write},
    {"fd_pread", "iiiIi", fd_pread},
    {"fd_pwrite", "iiiIi", fd_pwrite},
    {"fd_seek", "iIii", fd_seek},
    {"fd_tell", "ii", fd_tell},
    {"fd_close", "i", fd_close},
    {"fd_renumber", "ii", fd_renumber},
    {"fd_sync", "i", fd_sync},
    {"fd_datasync", "i", fd_sync},
    {"fd_fdstat_get", "ii", fd_fdstat_get},
    {"fd_fdstat_set_flags", "ii", fd_fdstat_set_flags},
    {"fd_filestat_get", "ii", fd_filestat_get},
    {"fd_filestat_set_size", "iI", fd_filestat_set_size},
    {"fd_prestat_get", "ii", fd_prestat_get},
    {"fd_prestat_dir_name", "iii", fd_prestat_dir_name},
    {"fd_advise", "iIIi", NULL},
    {"fd_allocate", "iII", NULL},
    {"fd_fdstat_set_rights", "iII", NULL},
    {"fd_filestat_set_times", "iIIi", NULL},
    {NULL, NULL, NULL},
};
