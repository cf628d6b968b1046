/* On Linux a write to a pipe waits until all is written. On gVisor a write to one of the host's
 * pipes returns once that is full, and many programs never look at the count. So the runner has the
 * thread repeat the call for the rest, and then gives it the sum. */
#include <errno.h>
#include <stdio.h>
#include <sys/ptrace.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/user.h>
#include <unistd.h>

#include "runner.h"

#ifdef __x86_64__

#define MAX_UNFINISHED 1024
#define SYSCALL_BYTES 2
/* What a call that a signal has interrupted returns to its tracer. */
#define ERESTARTSYS 512
/* Added to a repeat's descriptor. The kernel ignores it, and the filter stops there however little is left. */
#define REPEAT (1ull << 32)

/* A signal's handler may write too, so the stack pointer tells a thread's writes apart. */
struct unfinished {
    pid_t thread; /* 0 when the slot is free */
    uint64_t stack, fd, written_bytes;
};

static struct unfinished writes[MAX_UNFINISHED];

static struct unfinished *find(pid_t thread, const struct user_regs_struct *call)
{
    for (struct unfinished *each = writes; each < writes + MAX_UNFINISHED; each++)
        if (each->thread == thread && each->stack == call->rsp)
            return each;
    return NULL;
}

/* Returns NULL if the write is to stay short, as one to a full disk does. */
static struct unfinished *begin(pid_t thread, const struct user_regs_struct *call)
{
    char path[48];
    struct stat status;
    snprintf(path, sizeof path, "/proc/%d/fd/%d", thread, (int)call->rdi);
    if (stat(path, &status) == 0 && !S_ISFIFO(status.st_mode))
        return NULL;
    struct unfinished *slot = find(thread, call);
    for (struct unfinished *each = writes; !slot && each < writes + MAX_UNFINISHED; each++)
        if (!each->thread || syscall(SYS_tkill, each->thread, 0) < 0)
            slot = each;
    if (slot)
        *slot = (struct unfinished){thread, call->rsp, call->rdi, 0};
    return slot;
}

bool follow_write(pid_t thread)
{
    struct user_regs_struct call;
    if (ptrace(PTRACE_GETREGS, thread, 0, &call) < 0)
        return false;
    int64_t result = call.rax;
    if (result == -ENOSYS) /* It is only entering the call. */
        return true;
    uint64_t bytes = result > 0 ? result : 0;
    bool is_short = bytes > 0 && bytes < call.rdx;
    struct unfinished *whole = call.rdi & REPEAT ? find(thread, &call) : NULL;
    if (!whole && !(is_short && (whole = begin(thread, &call))))
        return false;
    if (is_short || result == -ERESTARTSYS) {
        whole->written_bytes += bytes;
        call.rdi |= REPEAT, call.rsi += bytes, call.rdx -= bytes;
        call.rax = SYS_write, call.rip -= SYSCALL_BYTES;
    } else {
        call.rdi = whole->fd, call.rsi -= whole->written_bytes, call.rdx += whole->written_bytes;
        call.rax = whole->written_bytes + bytes;
        whole->thread = 0;
    }
    ptrace(PTRACE_SETREGS, thread, 0, &call);
    return false;
}

#else

bool follow_write(pid_t thread)
{
    (void)thread;
    return false;
}

#endif
