/* What the worker asks of a runner under another kernel, from which no descriptor can come out:
 * the content of files, and a look at /proc. A negative result is an errno. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "runner.h"

/* The answer's number is the file's size. */
static int read_piece(int fd, uint64_t offset, uint32_t most_bytes, struct answer *answer)
{
    struct stat status;
    if (fstat(fd, &status) < 0 || lseek(fd, offset, SEEK_SET) < 0)
        return -errno;
    ssize_t size = read(fd, answer->text, most_bytes < ANSWER_BYTES ? most_bytes : ANSWER_BYTES);
    if (size < 0)
        return -errno;
    answer->number = status.st_size;
    answer->text_bytes = size;
    return 0;
}

static int write_piece(int fd, uint64_t offset, const char *text, size_t bytes)
{
    if (lseek(fd, offset, SEEK_SET) < 0)
        return -errno;
    for (ssize_t size; bytes; text += size, bytes -= size)
        if ((size = write(fd, text, bytes)) <= 0)
            return size < 0 ? -errno : -ENOSPC;
    return 0;
}

/* A handle is a descriptor of the runner's. */
int use_handle(struct request *request, size_t text_bytes, struct answer *answer)
{
    switch (request->operation) {
    case OP_HOLD: {
        int fd = open_file(request->text, request->option);
        answer->number = fd;
        return fd;
    }
    case OP_READ:
        return read_piece(request->run, request->number, request->option, answer);
    case OP_WRITE:
        return write_piece(request->run, request->number, request->text, text_bytes);
    default:
        return close(request->run) < 0 ? -errno : 0;
    }
}

/* Calls `visit` with each process or thread that a folder of /proc lists, but for the runner. */
void for_each_task(const char *path, void (*visit)(pid_t, void *), void *context)
{
    _Alignas(struct folder_entry) char names[1024];
    int folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    for (long size; (size = syscall(SYS_getdents64, folder, names, sizeof names)) > 0;)
        for (long at = 0; at < size; at += ((struct folder_entry *)(names + at))->size) {
            pid_t id = atoi(((struct folder_entry *)(names + at))->name);
            if (id > 1)
                visit(id, context);
        }
    close(folder);
}

static void read_about(pid_t task, const char *name, char *text, size_t room)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/task/%d/%s", task, task, name);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t size = read(fd, text, room - 1);
    text[size < 0 ? 0 : size] = '\0';
    close(fd);
}

static void survey_thread(pid_t thread, void *context)
{
    struct survey *survey = context;
    char text[128];
    read_about(thread, "stat", text, sizeof text);
    /* The state follows the name, which a program chooses and may fill with brackets. */
    const char *name_end = strrchr(text, ')');
    char state = name_end && name_end[1] ? name_end[2] : 'R';
    survey->asleep += state == 'S';
    survey->awake += state != 'S' && state != 'Z';
}

static void survey_process(pid_t process, void *context)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/task", process);
    ((struct survey *)context)->processes++;
    for_each_task(path, survey_thread, context);
}

void survey_processes(struct answer *answer)
{
    struct survey survey = {0};
    for_each_task("/proc", survey_process, &survey);
    memcpy(answer->text, &survey, answer->text_bytes = sizeof survey);
}

struct largest {
    pid_t process;
    long pages;
};

static void compare_size(pid_t process, void *context)
{
    struct largest *largest = context;
    char text[64];
    read_about(process, "statm", text, sizeof text);
    const char *resident = strchr(text, ' ');
    if (resident && atol(resident) > largest->pages)
        *largest = (struct largest){process, atol(resident)};
}

/* What Linux does at a cgroup's limit. */
int kill_largest(void)
{
    struct largest largest = {0};
    for_each_task("/proc", compare_size, &largest);
    return largest.process && kill(largest.process, SIGKILL) == 0 ? 0 : -ESRCH;
}
