/* What an init does in a microVM: it boots, starts the jail, and keeps the runs' cgroups. */
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <linux/random.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "relay.h"

#define CGROUPS "/sys/fs/cgroup"

static unsigned cgroup_number;
static int entrance = -1;

static void write_whole(const char *path, const void *content, size_t bytes)
{
    int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0644);
    if (fd < 0 || write(fd, content, bytes) != (ssize_t)bytes)
        die(path);
    close(fd);
}

static void set_file(const char *path, const char *text)
{
    write_whole(path, text, strlen(text));
}

static void mount_at(const char *path, const char *source, const char *type, int flags, const char *options)
{
    mkdir(path, 0755);
    if (mount(source, path, type, flags, options) < 0)
        die(path);
}

/* Their names are numbers, in the order of their needs. */
static void load_modules(void)
{
    glob_t modules = {0};
    glob("/modules/*", 0, NULL, &modules);
    for (size_t i = 0; i < modules.gl_pathc; i++) {
        int fd = open(modules.gl_pathv[i], O_RDONLY);
        if (syscall(SYS_finit_module, fd, "", 0) < 0)
            die(modules.gl_pathv[i]);
        close(fd);
        unlink(modules.gl_pathv[i]);
    }
}

static int open_port(void)
{
    for (;; usleep(2000)) {
        glob_t ports;
        int fd = glob("/dev/vport*", 0, NULL, &ports) == 0 ? open(ports.gl_pathv[0], O_RDWR | O_CLOEXEC) : -1;
        struct pollfd source = {fd, POLLOUT, 0};
        if (poll(&source, 1, 0) > 0 && source.revents == POLLOUT) /* The host's end is there. */
            return fd;
        close(fd);
    }
}

/* Returns the port to the host. */
int boot(void)
{
    /* nsjail cannot leave the kernel's first root, but it can leave a second mount of it. */
    mount_at("/root", "/", NULL, MS_BIND, NULL);
    if (chdir("/root") < 0 || mount(".", "/", NULL, MS_MOVE, NULL) < 0 || chroot(".") < 0)
        die("/root");
    mount_at("/dev", "dev", "devtmpfs", 0, NULL);
    mount_at("/proc", "proc", "proc", 0, NULL);
    mount_at("/sys", "sys", "sysfs", 0, NULL);
    mount_at(CGROUPS, "cgroups", "cgroup2", 0, NULL);
    mount_at("/tmp", "tmp", "tmpfs", 0, NULL);
    mount_at("/program", "program", "tmpfs", MS_NOSUID | MS_NODEV, "size=90%,mode=755,uid=1000,gid=1000");
    set_file(CGROUPS "/cgroup.subtree_control", "+memory +pids");
    /* A program's limit may be more than the guest has, and is no promise to use it. */
    set_file("/proc/sys/vm/overcommit_memory", "1");
    load_modules();
    return open_port();
}

/* Every guest wakes from the same saved state, with its clock and its random numbers. */
static void wake_up(const struct start *start)
{
    struct {
        int bits, bytes;
        unsigned char seed[sizeof start->seed];
    } entropy = {.bits = 8 * sizeof start->seed, .bytes = sizeof start->seed};
    memcpy(entropy.seed, start->seed, sizeof entropy.seed);
    int random = open("/dev/urandom", O_WRONLY | O_CLOEXEC);
    if (ioctl(random, RNDADDENTROPY, &entropy) < 0 || ioctl(random, RNDRESEEDCRNG) < 0)
        die("/dev/urandom");
    close(random);
    if (clock_settime(CLOCK_REALTIME, &(struct timespec){start->seconds, start->nanoseconds}) < 0)
        die("clock_settime");
}

/* Returns the socket to the runner. */
int start_jail(const char *content, size_t bytes, int *program_fd)
{
    wake_up((const struct start *)content);
    write_whole("/jail.cfg", content + sizeof(struct start), bytes - sizeof(struct start));
    mount_at("/box", "box", "9p", MS_RDONLY, "trans=virtio,version=9p2000.L,cache=loose,msize=512000");
    *program_fd = open("/program", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
        die("socketpair");
    if (fork() == 0) {
        dup2(ends[1], STDIN_FILENO);
        signal(SIGPIPE, SIG_DFL);
        setrlimit(RLIMIT_CORE, &(struct rlimit){1, 1});
        execl("/nsjail", "nsjail", "--config", "/jail.cfg", NULL);
        die("/nsjail");
    }
    close(ends[1]);
    setpriority(PRIO_PROCESS, 0, -20);
    return ends[0];
}

static const char *in_cgroup(const char *name)
{
    static char path[64];
    snprintf(path, sizeof path, CGROUPS "/%u/%s", cgroup_number, name);
    return path;
}

static void set_number(const char *name, unsigned long long number)
{
    char text[24];
    snprintf(text, sizeof text, "%llu", number);
    set_file(in_cgroup(name), text);
}

void open_cgroup(uint64_t memory_bytes, uint64_t processes)
{
    close(entrance);
    rmdir(in_cgroup(""));
    cgroup_number++;
    mkdir(in_cgroup(""), 0755);
    set_number("memory.max", memory_bytes);
    set_number("pids.max", processes);
    entrance = open(in_cgroup("cgroup.procs"), O_WRONLY | O_CLOEXEC);
}

int cgroup_entrance(void)
{
    return entrance;
}

/* Returns the file's text after a newline, so that each of its lines begins with one. */
static const char *text_of(const char *name)
{
    static char text[4096] = "\n";
    int fd = open(in_cgroup(name), O_RDONLY | O_CLOEXEC);
    ssize_t size = read(fd, text + 1, sizeof text - 2);
    if (size < 0)
        die(in_cgroup(name));
    text[size + 1] = '\0';
    close(fd);
    return text;
}

static uint64_t number_after(const char *text, const char *label)
{
    const char *found = strstr(text, label);
    return found ? strtoull(found + strlen(label), NULL, 10) : 0;
}

struct usage cgroup_usage(void)
{
    struct usage usage = {0};
    if (!cgroup_number)
        return usage;
    usage.peak_bytes = number_after(text_of("memory.peak"), "\n");
    usage.current_bytes = number_after(text_of("memory.current"), "\n");
    usage.refused_forks = number_after(text_of("pids.events"), "\nmax ");
    const char *text = text_of("memory.stat");
    usage.cached_bytes = number_after(text, "\nactive_file ") + number_after(text, "\ninactive_file ");
    text = text_of("memory.events");
    usage.kills = number_after(text, "\noom_kill ");
    usage.times_at_limit = number_after(text, "\noom ");
    return usage;
}
