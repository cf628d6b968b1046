/* What openat2 does for files.c, for a gVisor that lacks it: a path is walked one name at a time. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/statfs.h>
#include <unistd.h>

#include "runner.h"

#define MOST_LINKS 40

/* What is left to walk, and a link's target. Both are a program's own text. */
static struct {
    char rest[2 * PATH_MAX], target[PATH_MAX];
} *texts;

void walking_init(void)
{
    texts = private_memory(sizeof *texts);
}

static bool is_in_proc(int fd)
{
    struct statfs mount;
    return fstatfs(fd, &mount) < 0 || mount.f_type == PROC_SUPER_MAGIC;
}

/* Takes a step from `*folder` to `fd`. No step leads into /proc, whose links are not plain text. */
static int step_to(int *folder, int fd)
{
    int error = fd < 0 ? -errno : is_in_proc(fd) ? -EACCES : 0;
    close(*folder);
    *folder = fd;
    return error;
}

/* Puts a link's target before `after`. Returns the start of the whole, or NULL if it is too long. */
static char *splice_target(char *after, size_t target_bytes)
{
    if (target_bytes + 1 > (size_t)(after - texts->rest))
        return NULL;
    if (*after)
        *--after = '/';
    return memcpy(after - target_bytes, texts->target, target_bytes);
}

/* Without `follows` it stays below `top`, and fails at a link. A negative result is an errno. */
int open_by_walking(int top, const char *path, int flags, int mode, bool follows)
{
    size_t bytes = strlen(path) + 1;
    if (bytes > PATH_MAX)
        return -ENAMETOOLONG;
    char *rest = memcpy(texts->rest + sizeof texts->rest - bytes, path, bytes);
    int at = fcntl(top, F_DUPFD_CLOEXEC, 0), error = 0;
    for (int links = 0; !error;) {
        if (*rest == '/') {
            error = follows ? step_to(&at, open("/", O_PATH | O_CLOEXEC)) : -EXDEV;
            rest += strspn(rest, "/");
            continue;
        }
        char *end = rest + strcspn(rest, "/");
        const char *name = *rest ? rest : ".";
        rest = end + strspn(end, "/");
        *end = '\0';
        ssize_t size = flags & O_EXCL && !*rest ? -1 : readlinkat(at, name, texts->target, PATH_MAX);
        if (!follows && strcmp(name, "..") == 0) {
            error = -EXDEV;
        } else if (size > 0) {
            error = !follows || ++links > MOST_LINKS ? -ELOOP : (rest = splice_target(rest, size)) ? 0 : -ENAMETOOLONG;
        } else if (*rest) {
            error = step_to(&at, openat(at, name, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
        } else if (!(error = step_to(&at, openat(at, name, flags | O_NOFOLLOW | O_CLOEXEC, mode)))) {
            return at;
        }
    }
    close(at);
    return error;
}
