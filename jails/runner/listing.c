/* Describing and watching files. The answers are text in the reply, which the worker unpacks. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/inotify.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "runner.h"

#define NAMES_BYTES 8192
#define MOST_ENTRY_BYTES (sizeof(struct file_entry) + NAME_MAX + PATH_MAX)
#define CHANGES (IN_CREATE | IN_DELETE | IN_MODIFY | IN_ATTRIB | IN_CLOSE_WRITE | IN_MOVE)

static char *names;
static int watcher = -1;

void listing_init(void)
{
    names = private_memory(NAMES_BYTES);
}

static int add_entry(struct answer *answer, int folder, const char *name)
{
    struct stat status, target;
    if (fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH) < 0)
        return -errno;
    struct file_entry entry = {
        .mode = status.st_mode,
        .links = status.st_nlink,
        .size_bytes = status.st_size,
        .blocks = status.st_blocks,
        .inode = status.st_ino,
        .seconds = {status.st_mtim.tv_sec, status.st_ctim.tv_sec},
        .nanoseconds = {status.st_mtim.tv_nsec, status.st_ctim.tv_nsec},
        .name_bytes = strnlen(name, NAME_MAX),
    };
    char *start = answer->text + answer->text_bytes, *text = start + sizeof entry;
    memcpy(text, name, entry.name_bytes);
    if (S_ISLNK(status.st_mode)) {
        ssize_t size = readlinkat(folder, name, text + entry.name_bytes, PATH_MAX);
        if (size < 0)
            return -errno;
        entry.target_bytes = size;
        entry.target_mode = fstatat(folder, name, &target, 0) == 0 ? target.st_mode : 0;
    }
    memcpy(start, &entry, sizeof entry);
    answer->text_bytes += sizeof entry + entry.name_bytes + entry.target_bytes;
    return 0;
}

int describe_file(char *path, unsigned mode, struct answer *answer)
{
    char *name = "";
    int fd = mode & FOLLOW_LINK ? open_path(path, O_PATH) : open_parent(path, 0, &name, false);
    if (fd < 0)
        return fd;
    int result = strcmp(name, "..") == 0 ? -EINVAL : add_entry(answer, fd, name);
    close(fd);
    return result;
}

/* Lists from `position` on. The answer's number is where to go on, or 0 at the end. */
int list_folder(char *path, uint64_t position, struct answer *answer)
{
    int folder = open_path(path, O_RDONLY | O_DIRECTORY);
    if (folder < 0)
        return folder;
    long size = lseek(folder, position, SEEK_SET) < 0 ? -1 : 1;
    while (size > 0 && !answer->number) {
        size = syscall(SYS_getdents64, folder, names, NAMES_BYTES);
        for (long at = 0; at < size && !answer->number;) {
            struct folder_entry *entry = (struct folder_entry *)(names + at);
            at += entry->size;
            if (strcmp(entry->name, ".") != 0 && strcmp(entry->name, "..") != 0)
                add_entry(answer, folder, entry->name);
            if (answer->text_bytes + MOST_ENTRY_BYTES > ANSWER_BYTES)
                answer->number = entry->next;
        }
    }
    int result = size < 0 ? -errno : 0;
    close(folder);
    return result;
}

int measure_space(char *path, struct answer *answer)
{
    struct statfs space;
    int fd = open_path(path, O_PATH | O_DIRECTORY);
    if (fd < 0)
        return fd;
    int result = fstatfs(fd, &space) < 0 ? -errno : 0;
    close(fd);
    uint64_t figures[] = {space.f_bavail * space.f_bsize, space.f_ffree, space.f_files,
                          (space.f_blocks - space.f_bfree) * space.f_bsize};
    if (result == 0)
        memcpy(answer->text, figures, answer->text_bytes = sizeof figures);
    return result;
}

/* The answer's number stands for the folder in later events. */
int watch_folder(char *path, struct answer *answer)
{
    if (watcher < 0 && (watcher = inotify_init1(IN_NONBLOCK | IN_CLOEXEC)) < 0)
        return -errno;
    int folder = open_path(path, O_PATH | O_DIRECTORY);
    if (folder < 0)
        return folder;
    int number = inotify_add_watch(watcher, name_of(folder).text, CHANGES | IN_EXCL_UNLINK);
    int result = number < 0 ? -errno : 0;
    answer->number = number;
    close(folder);
    return result;
}

int stop_watching(int number)
{
    return inotify_rm_watch(watcher, number) < 0 ? -errno : 0;
}

int take_events(struct answer *answer)
{
    ssize_t size = read(watcher, answer->text, ANSWER_BYTES);
    answer->text_bytes = size < 0 ? 0 : size;
    return 0;
}
