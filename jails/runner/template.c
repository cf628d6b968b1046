/* A template is a jailed process that only makes copies of itself. Each copy gets new namespaces,
 * new scratch folders and a socket of its own, and becomes the runner of one request.
 *
 * A template is never sent a request's data, and no program ever runs in its own namespaces. */
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <linux/capability.h>
#include <net/if.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "runner.h"

/* The uid and gid that every jail has inside. */
#define INSIDE_ID 1000
#define NAMESPACES (CLONE_NEWUSER | CLONE_NEWNS | CLONE_NEWPID | CLONE_NEWIPC | CLONE_NEWUTS | CLONE_NEWCGROUP)
#define GUARDED (MS_NOSUID | MS_NODEV)

static void write_file(const char *path, const char *text)
{
    int fd = open(path, O_WRONLY | O_CLOEXEC);
    if (fd < 0 || write(fd, text, strlen(text)) < 0)
        die(path);
    close(fd);
}

/* Not libc's, which would look for other threads to tell. */
static bool set_effective_id(unsigned id)
{
    return syscall(SYS_setresgid, -1, id, -1) == 0 && syscall(SYS_setresuid, -1, id, -1) == 0;
}

static void map_ids(unsigned outer_id)
{
    char map[32];
    snprintf(map, sizeof map, "%d %u 1", INSIDE_ID, outer_id);
    /* The files of a process that is not dumpable belong to root. */
    prctl(PR_SET_DUMPABLE, 1);
    if (!on_gvisor || access("/proc/self/setgroups", F_OK) == 0) /* Debian 12's has none. */
        write_file("/proc/self/setgroups", "deny");
    write_file("/proc/self/gid_map", map);
    write_file("/proc/self/uid_map", map);
    if (syscall(SYS_setresgid, INSIDE_ID, INSIDE_ID, INSIDE_ID) < 0 ||
        syscall(SYS_setresuid, INSIDE_ID, INSIDE_ID, INSIDE_ID) < 0 || prctl(PR_SET_DUMPABLE, 0) < 0)
        die("setresuid");
}

/* Covers the template's own folders. Returns the one way left to write to /program. */
static int mount_own_folders(const char *scratch_options, const char *proc_options)
{
    if (mount("proc", "/proc", "proc", GUARDED | MS_RDONLY, proc_options) < 0)
        die("mount /proc");
    if (mount("work", "/work", "tmpfs", GUARDED, scratch_options) < 0 ||
        mount("tmp", "/tmp", "tmpfs", GUARDED, scratch_options) < 0 ||
        mount("program", "/program", "tmpfs", GUARDED, "size=0,nr_inodes=0,mode=755") < 0)
        die("mount tmpfs");
    int program = open("/program", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (program < 0 || mount("/program", "/program", NULL, MS_BIND, NULL) < 0 ||
        mount(NULL, "/program", NULL, MS_REMOUNT | MS_BIND | MS_RDONLY | GUARDED, NULL) < 0)
        die("mount /program");
    if (chdir("/work") < 0)
        die("/work");
    return program;
}

static void start_loopback(void)
{
    struct ifreq loopback = {.ifr_name = "lo", .ifr_flags = IFF_UP | IFF_LOOPBACK | IFF_RUNNING};
    int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (fd < 0 || ioctl(fd, SIOCSIFFLAGS, &loopback) < 0)
        die("loopback");
    close(fd);
}

/* A new user namespace comes with every capability in it. */
static void drop_capabilities(void)
{
    for (int capability = 0; prctl(PR_CAPBSET_DROP, capability) == 0; capability++)
        continue;
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct none[2] = {0};
    if (errno != EINVAL || syscall(SYS_capset, &header, none) < 0)
        die("capset");
}

/* The files that gVisor has from the host belong to its user 0, whatever the jail's id is. */
void rename_user(void)
{
    if (unshare(CLONE_NEWUSER) < 0)
        die("unshare");
    map_ids(0);
    drop_capabilities();
}

static int disown(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status, (void)kind, (void)place;
    bool is_mounted = strncmp(path, "/dev/shm", 8) == 0 || strncmp(path, "/dev/pts", 8) == 0;
    return is_mounted ? 0 : lchown(path, INSIDE_ID, INSIDE_ID);
}

void disown_devices(void)
{
    if (nftw("/dev", disown, 4, FTW_PHYS) != 0)
        die("/dev");
    drop_capabilities();
}

pid_t fork_jail(const struct request *request, bool own_network, int *program_fd)
{
    /* The copy's namespace belongs to whoever makes it, and can map only that id. */
    unsigned id = request->option;
    if (!set_effective_id(id))
        die("the jail's uid");
    int flags = NAMESPACES | (own_network ? CLONE_NEWNET : 0) | SIGCHLD;
    pid_t pid = syscall(SYS_clone, flags, 0, 0, 0, 0);
    if (pid != 0) {
        int error = errno;
        /* A change of uid clears the signal with which nsjail's end is the template's too. */
        if (!set_effective_id(INSIDE_ID) || prctl(PR_SET_PDEATHSIG, SIGKILL) < 0)
            die("the template's uid");
        return pid < 0 ? -error : pid;
    }
    map_ids(id);
    const char *scratch_options = request->text, *proc_options = strchr(scratch_options, '\0') + 1;
    const char *terminal_options = strchr(proc_options, '\0') + 1;
    *program_fd = mount_own_folders(scratch_options, proc_options);
    if (request->run & WITH_HOME && mount("/work", "/home/user", NULL, MS_BIND, NULL) < 0)
        die("mount /home/user");
    if (request->run & AS_MACHINE && mount("devpts", "/dev/pts", "devpts", MS_NOSUID | MS_RDONLY, terminal_options) < 0)
        die("mount /dev/pts");
    if (request->run & AS_MACHINE && own_network)
        start_loopback();
    drop_capabilities();
    return 0;
}
