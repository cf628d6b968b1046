/* The jail's files, which may be hostile. A relative path stays below /work, and follows no link.
 * An absolute one means what it does to a program, but never leads into /proc, where the runner's
 * own memory and descriptors are. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "runner.h"

#define MAX_DEPTH 64
#define LISTING_BYTES 2048
#define FOLDER (O_RDONLY | O_DIRECTORY)

static struct scratch {
    const char *path;
    int fd;
    struct statfs empty;
    struct stat state;
} scratches[] = {{.path = "/work"}, {.path = "/tmp"}, {.path = "/dev/shm"}};
/* Only on gVisor is the last a folder of its own. */
#define SCRATCH_COUNT (on_gvisor ? 3 : 2)

static int program_folder = -1;
static int put_error;

/* One for each level. Names are a program's own text, so they stay off the stack. */
static char (*listings)[LISTING_BYTES];

struct short_path name_of(int fd)
{
    struct short_path path;
    snprintf(path.text, sizeof path.text, "/proc/self/fd/%d", fd);
    return path;
}

static int open_resolved(int folder, const char *path, int flags, int mode, int resolve)
{
    if (on_gvisor)
        return open_by_walking(folder, path, flags, mode, !(resolve & RESOLVE_BENEATH));
    struct open_how how = {.flags = flags | O_CLOEXEC, .mode = mode, .resolve = resolve};
    int fd = syscall(SYS_openat2, folder, *path ? path : ".", &how, sizeof how);
    return fd < 0 ? -errno : fd;
}

static int open_below(int folder, const char *path, int flags, int mode)
{
    return open_resolved(folder, path, flags, mode, RESOLVE_BENEATH | RESOLVE_NO_SYMLINKS | RESOLVE_NO_XDEV);
}

static int open_following(int folder, const char *path, int flags, int mode)
{
    struct statfs mount;
    int fd = open_resolved(folder, path, flags, mode, RESOLVE_NO_MAGICLINKS);
    if (fd < 0 || (fstatfs(fd, &mount) == 0 && mount.f_type != PROC_SUPER_MAGIC))
        return fd;
    close(fd);
    return -EACCES;
}

static int top_folder(unsigned mode)
{
    return mode & IN_PROGRAM ? program_folder : scratches[0].fd;
}

int open_path(char *path, int flags)
{
    return (*path == '/' ? open_following : open_below)(scratches[0].fd, path, flags, 0);
}

/* Opens the folder that holds `path`, and points `name` at the last part. */
int open_parent(char *path, unsigned mode, char **name, bool create)
{
    bool is_absolute = *path == '/';
    int (*open_step)(int, const char *, int, int) = is_absolute ? open_following : open_below;
    int folder = open_step(top_folder(mode), is_absolute ? "/" : "", FOLDER, 0);
    path += is_absolute;
    for (char *slash; folder >= 0 && (slash = strchr(path, '/')); path = slash + 1) {
        *slash = '\0';
        int inner = open_step(folder, path, FOLDER, 0);
        if (inner == -ENOENT && create)
            inner = mkdirat(folder, path, 0755) < 0 && errno != EEXIST ? -errno : open_step(folder, path, FOLDER, 0);
        close(folder);
        folder = inner;
    }
    *name = path;
    return folder;
}

static int if_regular(int fd)
{
    struct stat status = {0};
    if (fd < 0 || (fstat(fd, &status) == 0 && S_ISREG(status.st_mode)))
        return fd;
    close(fd);
    return S_ISDIR(status.st_mode) ? -EISDIR : -EINVAL;
}

static int replace(int folder, const char *name, int permissions)
{
    if (unlinkat(folder, name, 0) < 0 && errno != ENOENT)
        return -errno;
    return open_below(folder, name, O_WRONLY | O_CREAT | O_EXCL, permissions);
}

/* The file stays itself if it can. One that is read-only or running is replaced, and keeps its mode. */
static int overwrite(int folder, const char *name)
{
    struct stat old;
    int fd = if_regular(open_following(folder, name, O_WRONLY | O_NONBLOCK | O_NOCTTY, 0));
    if (fd >= 0 && ftruncate(fd, 0) == 0)
        return fd;
    if (fd >= 0)
        close(fd);
    if (fd == -EISDIR || fd == -EROFS)
        return fd;
    bool was_regular = fstatat(folder, name, &old, AT_SYMLINK_NOFOLLOW) == 0 && S_ISREG(old.st_mode);
    return replace(folder, name, was_regular ? old.st_mode & 0777 : 0644);
}

int open_file(char *path, unsigned mode)
{
    /* Without O_NONBLOCK a named pipe would stop the runner. */
    if (mode == OPEN_READ)
        return if_regular(open_path(path, O_RDONLY | O_NONBLOCK | O_NOCTTY));
    char *name;
    bool is_absolute = *path == '/';
    int fd, folder = open_parent(path, mode, &name, true);
    if (folder < 0)
        return folder;
    mode &= ~IN_PROGRAM;
    if (mode == OPEN_MAKE_FOLDER) {
        bool failed = mkdirat(folder, name, 0755) < 0 && errno != EEXIST;
        fd = failed ? -errno : (is_absolute ? open_following : open_below)(folder, name, FOLDER, 0);
    } else if (mode == OPEN_OVERWRITE && is_absolute) {
        fd = overwrite(folder, name);
    } else {
        fd = replace(folder, name, mode == OPEN_CREATE_EXECUTABLE ? 0755 : 0644);
    }
    close(folder);
    return fd;
}

int move_file(char *paths)
{
    char *old_name, *new_name, *target = paths + strlen(paths) + 1;
    int from = open_parent(paths, 0, &old_name, false);
    if (from < 0)
        return from;
    int to = open_parent(target, 0, &new_name, true);
    int result = to < 0 ? to : renameat(from, old_name, to, new_name) < 0 ? -errno : 0;
    close(from);
    close(to);
    return result;
}

int make_link(char *path_and_target)
{
    char *name, *target = path_and_target + strlen(path_and_target) + 1;
    int folder = open_parent(path_and_target, 0, &name, true);
    if (folder < 0)
        return folder;
    bool failed = (unlinkat(folder, name, 0) < 0 && errno != ENOENT) || symlinkat(target, folder, name) < 0;
    int result = failed ? -errno : 0;
    close(folder);
    return result;
}

/* A time of 0 leaves the file's own. */
int set_mode(char *path, unsigned mode, uint64_t modified_seconds)
{
    struct timespec times[2] = {{.tv_nsec = UTIME_OMIT}, {.tv_sec = modified_seconds}};
    int fd = open_path(path, O_PATH);
    if (fd < 0)
        return fd;
    struct short_path opened = name_of(fd);
    bool failed = chmod(opened.text, mode & 0777) < 0 ||
                  (modified_seconds && utimensat(AT_FDCWD, opened.text, times, 0) < 0);
    int result = failed ? -errno : 0;
    close(fd);
    return result;
}

/* The worker waits for no reply, so a failure is kept until it starts a run. */
void put_file(char *text, size_t text_bytes, unsigned mode)
{
    size_t skipped = strlen(text) + 1;
    ssize_t size = text_bytes > skipped ? text_bytes - skipped : 0;
    int fd = open_file(text, mode);
    if (fd < 0) {
        put_error = -fd;
        return;
    }
    if (write(fd, text + skipped, size) != size)
        put_error = ENOSPC;
    close(fd);
}

int take_put_error(void)
{
    int error = put_error;
    put_error = 0;
    return error;
}

static int remove_entry(int folder, const char *name, int depth);

static int empty_folder(int folder, int depth)
{
    if (depth == MAX_DEPTH)
        return -ELOOP;
    /* Bounded, since a lasting run may be filling the folder meanwhile. */
    for (int round = 0; round < 65536; round++) {
        lseek(folder, 0, SEEK_SET);
        long size = syscall(SYS_getdents64, folder, listings[depth], LISTING_BYTES);
        if (size < 0)
            return -errno;
        bool found = false;
        for (long at = 0; at < size;) {
            struct folder_entry *entry = (struct folder_entry *)(listings[depth] + at);
            at += entry->size;
            if (strcmp(entry->name, ".") == 0 || strcmp(entry->name, "..") == 0)
                continue;
            int result = remove_entry(folder, entry->name, depth + 1);
            if (result < 0)
                return result;
            found = true;
        }
        if (!found)
            return 0;
    }
    return -ENOTEMPTY;
}

static int remove_entry(int folder, const char *name, int depth)
{
    if (unlinkat(folder, name, 0) == 0)
        return 0;
    if (errno != EISDIR)
        return -errno;
    int inner = open_below(folder, name, FOLDER, 0);
    if (inner < 0)
        return inner;
    fchmod(inner, 0755);
    int result = empty_folder(inner, depth);
    close(inner);
    return result == 0 && unlinkat(folder, name, AT_REMOVEDIR) < 0 ? -errno : result;
}

int remove_file(char *path, unsigned mode)
{
    if (mode & IN_PROGRAM && !*path)
        return empty_folder(program_folder, 0);
    char *name;
    int folder = open_parent(path, mode, &name, false);
    if (folder < 0)
        return folder;
    int result = remove_entry(folder, name, 0);
    close(folder);
    return result;
}

static bool is_empty(const struct scratch *scratch)
{
    struct statfs now;
    return fstatfs(scratch->fd, &now) == 0 && now.f_ffree == scratch->empty.f_ffree &&
           now.f_bfree == scratch->empty.f_bfree;
}

/* An access time in the future is one that listing the folder does not move. */
static bool stamp(struct scratch *scratch)
{
    static const struct timespec times[2] = {{.tv_sec = 4102444800}, {.tv_sec = 946684800}};
    return futimens(scratch->fd, times) == 0 && fstat(scratch->fd, &scratch->state) == 0;
}

void files_init(int program_fd)
{
    program_folder = program_fd;
    if (on_gvisor)
        walking_init();
    listings = private_memory(MAX_DEPTH * LISTING_BYTES);
    for (struct scratch *scratch = scratches; scratch < scratches + SCRATCH_COUNT; scratch++) {
        scratch->fd = open(scratch->path, FOLDER | O_CLOEXEC);
        if (scratch->fd < 0 || fstatfs(scratch->fd, &scratch->empty) < 0 || !stamp(scratch))
            die(scratch->path);
    }
}

bool scratch_untouched(void)
{
    for (struct scratch *scratch = scratches; scratch < scratches + SCRATCH_COUNT; scratch++) {
        struct stat now;
        if (!is_empty(scratch) || fstat(scratch->fd, &now) < 0 ||
            memcmp(&now, &scratch->state, sizeof now) != 0)
            return false;
    }
    return true;
}

/* The proof is the count of free inodes and blocks afterwards. gVisor counts no inodes, so there
 * it is also that the folder lists as empty. */
int reset_scratch(void)
{
    for (struct scratch *scratch = scratches; scratch < scratches + SCRATCH_COUNT; scratch++) {
        if (fchmod(scratch->fd, scratch->state.st_mode & 07777) < 0)
            return -errno;
        if (empty_folder(scratch->fd, 0) < 0 || !is_empty(scratch) || !stamp(scratch))
            return -ENOTEMPTY;
    }
    return 0;
}
