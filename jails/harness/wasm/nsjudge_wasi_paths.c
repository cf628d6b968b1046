/* WASI's calls on paths. The program sees its working folder as /, and its streams in /dev.

   No path may hold `..` and no link can be made, which keeps it from /proc and so from its host. */
#define _GNU_SOURCE
#include "nsjudge_wasi_files.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { CREATE = 1, ONLY_FOLDER = 2, EXCLUSIVE = 4, TRUNCATE = 8 };
enum { MAY_READ = 1 << 1, MAY_WRITE = 1 << 6 };

static int stream_count;

/* Declares the host's path for a folder's descriptor, an address and a size. */
#define PATH(name, number, address, size)                         \
    char name[PATH_MAX];                                          \
    uint32_t name##_error = resolve(name, number, address, size); \
    if (name##_error)                                             \
    return name##_error

void open_first_descriptors(int streams) {
    /* A checker is told of its files by their full paths. */
    static const char *const FOLDERS[][2] = {
        {"/", "/work"}, {"/work", "/work"}, {"/program", "/program"}};
    stream_count = streams;
    for (int fd = 0; fd < 3; fd++)
        descriptors[fd] = described(fd, NULL);
    for (int i = 0; i < 3; i++) {
        descriptors[3 + i] = described(open(FOLDERS[i][1], O_RDONLY), FOLDERS[i][1]);
        descriptors[3 + i].given_as = FOLDERS[i][0];
    }
}

/* The stream that a path such as dev/stdin or dev/fd/3 names, or -1. */
static int stream_named(const char *name) {
    static const char *const USUAL[] = {"dev/stdin", "dev/stdout", "dev/stderr"};
    for (int fd = 0; fd < stream_count; fd++) {
        char by_number[32];
        sprintf(by_number, "dev/fd/%d", fd);
        if (!strcmp(name, by_number) || (fd < 3 && !strcmp(name, USUAL[fd])))
            return fd;
    }
    return -1;
}

static uint32_t resolve(char *path, uint64_t number, uint64_t address, uint64_t size) {
    DESCRIPTOR(parent, number);
    if (!parent->folder)
        return WASI_NOTDIR;
    size_t folder_size = strlen(parent->folder);
    if (folder_size + size + 3 > PATH_MAX)
        return WASI_NAMETOOLONG;
    const char *given = guest(address, size);
    if (memchr(given, 0, size))
        return WASI_INVAL;
    int length = sprintf(path, "%s/%.*s/", parent->folder, (int)size, given);
    if (strstr(path, "/../"))
        return WASI_NOTCAPABLE;
    path[length - 1] = 0;
    int stream = parent->given_as ? stream_named(path + folder_size + 1) : -1;
    if (stream >= 0)
        sprintf(path, "/dev/fd/%d", stream);
    return WASI_OK;
}

static uint32_t path_open(const uint64_t *a) {
    PATH(path, a[0], a[2], a[3]);
    uint32_t number = 0;
    while (descriptors[number].is_open)
        if (++number == MOST_DESCRIPTORS)
            return WASI_MFILE;
    uint64_t how = a[4], rights = how & ONLY_FOLDER ? MAY_READ : a[5];
    int flags = !(rights & MAY_WRITE) ? O_RDONLY : rights & MAY_READ ? O_RDWR : O_WRONLY;
    flags |= (how & CREATE ? O_CREAT : 0) | (how & ONLY_FOLDER ? O_DIRECTORY : 0);
    flags |= (how & EXCLUSIVE ? O_EXCL : 0) | (how & TRUNCATE ? O_TRUNC : 0);
    int fd = open(path, flags | (a[7] & APPEND ? O_APPEND : 0), 0644);
    if (fd < 0)
        return outcome(fd);
    descriptors[number] = described(fd, strncmp(path, "/dev/", 5) ? path : NULL);
    put32(a[8], number);
    return WASI_OK;
}

static uint32_t path_filestat_get(const uint64_t *a) {
    PATH(path, a[0], a[2], a[3]);
    struct stat status;
    return tell_status(stat(path, &status), &status, a[4]);
}

static uint32_t path_create_directory(const uint64_t *a) {
    PATH(path, a[0], a[1], a[2]);
    return outcome(mkdir(path, 0755));
}

static uint32_t path_remove_directory(const uint64_t *a) {
    PATH(path, a[0], a[1], a[2]);
    return outcome(rmdir(path));
}

static uint32_t path_unlink_file(const uint64_t *a) {
    PATH(path, a[0], a[1], a[2]);
    return outcome(unlink(path));
}

static uint32_t path_rename(const uint64_t *a) {
    PATH(from, a[0], a[1], a[2]);
    PATH(to, a[3], a[4], a[5]);
    return outcome(rename(from, to));
}

/* Lists in the order of the names. The last entry is cut where the buffer ends. */
static uint32_t fd_readdir(const uint64_t *a) {
    DESCRIPTOR(folder, a[0]);
    if (!folder->folder)
        return WASI_NOTDIR;
    char *buffer = guest(a[1], a[2]);
    struct dirent **entries;
    int count = scandir(folder->folder, &entries, NULL, alphasort);
    if (count < 0)
        return outcome(count);
    uint64_t used = 0;
    for (uint64_t i = 0; i < (uint64_t)count; free(entries[i++])) {
        struct {
            uint64_t next, inode;
            uint32_t name_size, type;
            char name[NAME_MAX + 1];
        } entry = {i + 1, 1, strlen(entries[i]->d_name), type_of(DTTOIF(entries[i]->d_type)), ""};
        strcpy(entry.name, entries[i]->d_name);
        uint64_t size = i < a[3] ? 0 : 24 + entry.name_size;
        size = size < a[2] - used ? size : a[2] - used;
        memcpy(buffer + used, &entry, size);
        used += size;
    }
    free(entries);
    burn(100 * count);
    put32(a[4], used);
    return WASI_OK;
}

const Call PATH_CALLS[] = {
    {"fd_readdir", "iiiIi", fd_readdir},
    {"path_open", "iiiiiIIii", path_open},
    {"path_filestat_get", "iiiii", path_filestat_get},
    {"path_create_directory", "iii", path_create_directory},
    {"path_remove_directory", "iii", path_remove_directory},
    {"path_unlink_file", "iii", path_unlink_file},
    {"path_rename", "iiiiii", path_rename},
    {"path_filestat_set_times", "iiiiIIi", NULL},
    {"path_link", "iiiiiii", NULL},
    {"path_readlink", "iiiiii", NULL},
    {"path_symlink", "iiiii", NULL},
    {NULL, NULL, NULL},
};
