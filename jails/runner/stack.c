/* gVisor maps 128 MB of stack at a program's start, and never more. A deep recursion that is within
 * its limits must not crash, so at the first fault below that the runner has the rest mapped. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

#include "runner.h"

#ifdef __x86_64__

#define MAPS_BYTES (1 << 20)
#define GUARD_BYTES (1ull << 20)
/* The stack's limit is the memory's, which is measured only roughly. A stack that ends must have passed it. */
#define SPARE_BYTES (4ull << 20)
#define MOST_BYTES (64ull << 30)
#define SYSCALL_THEN_TRAP 0xCC050F

struct span {
    uint64_t start, end;
};

static const char *line_start(const char *text, const char *at)
{
    while (at > text && at[-1] != '\n')
        at--;
    return at;
}

static struct span span_of(const char *line)
{
    char *dash;
    uint64_t start = strtoull(line, &dash, 16);
    return (struct span){start, strtoull(dash + 1, NULL, 16)};
}

/* Returns what the stack may still grow into, which is empty if that is not known. */
static struct span room_below_stack(pid_t thread)
{
    static char *maps;
    maps = maps ? maps : private_memory(MAPS_BYTES);
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/maps", thread);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t size = read(fd, maps, MAPS_BYTES - 1);
    close(fd);
    maps[size < 0 ? 0 : size] = '\0';
    const char *name = strstr(maps, " [stack]\n"), *line = name ? line_start(maps, name) : maps;
    struct rlimit limit;
    if (line == maps || prlimit(thread, RLIMIT_STACK, NULL, &limit) < 0)
        return (struct span){0};
    struct span stack = span_of(line), below = span_of(line_start(maps, line - 1));
    uint64_t most_bytes = (limit.rlim_cur < MOST_BYTES ? limit.rlim_cur : MOST_BYTES) + SPARE_BYTES;
    uint64_t lowest = (stack.end - most_bytes) & PAGE_MASK;
    return (struct span){lowest > below.end + GUARD_BYTES ? lowest : below.end + GUARD_BYTES, stack.start};
}

/* Has the thread call mmap. Whatever stops it meanwhile, but for our own trap, is left to be heard. */
static void map_in(pid_t thread, const struct user_regs_struct *saved, struct span room)
{
    struct user_regs_struct call = *saved;
    call.rax = SYS_mmap, call.rdi = room.start, call.rsi = room.end - room.start;
    call.rdx = PROT_READ | PROT_WRITE, call.r10 = MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, call.r8 = -1, call.r9 = 0;
    long code = ptrace(PTRACE_PEEKTEXT, thread, saved->rip, 0);
    if (ptrace(PTRACE_POKETEXT, thread, saved->rip, (code & ~0xFFFFFFl) | SYSCALL_THEN_TRAP) < 0) {
        ptrace(PTRACE_CONT, thread, 0, SIGSEGV);
        return;
    }
    siginfo_t stop = {0};
    if (ptrace(PTRACE_SETREGS, thread, 0, &call) == 0 && ptrace(PTRACE_CONT, thread, 0, 0) == 0)
        /* Another of its threads may end the process, and is heard only after we return. */
        for (int tries = 0; !stop.si_pid && tries < 10000; tries++)
            if (waitid(P_PID, thread, &stop, WEXITED | WSTOPPED | WNOHANG | WNOWAIT | __WALL) < 0 || !stop.si_pid)
                usleep(200);
    ptrace(PTRACE_POKETEXT, thread, saved->rip, code);
    if (ptrace(PTRACE_SETREGS, thread, 0, saved) < 0)
        kill(thread, SIGKILL);
    else if (ptrace(PTRACE_GETSIGINFO, thread, 0, &stop) == 0 && stop.si_signo == SIGTRAP)
        ptrace(PTRACE_CONT, thread, 0, 0);
}

/* For a thread that has stopped at SIGSEGV. False if that was a true fault, and it is still stopped. */
bool grow_stack(pid_t thread)
{
    siginfo_t fault;
    struct user_regs_struct saved;
    if (ptrace(PTRACE_GETSIGINFO, thread, 0, &fault) < 0 || ptrace(PTRACE_GETREGS, thread, 0, &saved) < 0)
        return false;
    uint64_t address = (uint64_t)fault.si_addr;
    if (fault.si_code <= 0 || address + GUARD_BYTES < saved.rsp)
        return false;
    struct span room = room_below_stack(thread);
    if (address < room.start || address >= room.end)
        return false;
    map_in(thread, &saved, room);
    return true;
}

#else

bool grow_stack(pid_t thread)
{
    (void)thread;
    return false;
}

#endif
