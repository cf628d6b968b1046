/* gVisor has no seccomp listener, so there the runner traces every run. Each run loads the filter
 * itself, and stops at a call that the runner must refuse or decide. */
#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

#include "runner.h"

#define OPTIONS \
    (PTRACE_O_TRACESECCOMP | PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK | PTRACE_O_TRACECLONE)
#define AT_CALL (SIGTRAP | 0x80)

enum stage { FORKED, TRACEABLE, TRACED };

static void reach(volatile int *stage, enum stage next)
{
    *stage = next;
    syscall(SYS_futex, stage, FUTEX_WAKE, 1);
}

/* In a new child, which is not yet open to a tracer. */
void wait_for_tracer(volatile int *stage)
{
    prctl(PR_SET_DUMPABLE, 1);
    reach(stage, TRACEABLE);
    while (*stage == TRACEABLE)
        syscall(SYS_futex, stage, FUTEX_WAIT, TRACEABLE, NULL);
}

/* Another run may stop or kill the child meanwhile, so the wait has an end. */
bool start_tracing(pid_t child, volatile int *stage)
{
    siginfo_t change = {0};
    while (*stage == FORKED && !change.si_pid)
        if (syscall(SYS_futex, stage, FUTEX_WAIT, FORKED, &(struct timespec){.tv_nsec = 50000000}) < 0)
            waitid(P_PID, child, &change, WEXITED | WSTOPPED | WNOHANG | WNOWAIT);
    if (*stage == FORKED || ptrace(PTRACE_SEIZE, child, 0, OPTIONS) < 0)
        return false;
    reach(stage, TRACED);
    return true;
}

#ifdef __x86_64__

/* What a call comes to is only a matter of its verdict: gVisor's network has nothing to reach. */
static bool may_go_on(pid_t caller, struct user_regs_struct *call)
{
    switch (action_for(call->orig_rax)) {
    case CALL_NOTED:
        note_trace();
        return true;
    case CALL_OWN_SOCKETS: {
        errno = 0;
        sa_family_t family = ptrace(PTRACE_PEEKDATA, caller, call->orig_rax == SYS_sendto ? call->r8 : call->rsi, 0);
        return errno || family == AF_UNIX || family == AF_UNSPEC;
    }
    case CALL_UNPLUGGED:
        if (((int)call->rdi != AF_INET && (int)call->rdi != AF_INET6) || (call->rsi & 0xF) != SOCK_DGRAM)
            return false;
        call->rdi = AF_UNIX, call->rsi = (call->rsi & ~0xFull) | SOCK_STREAM, call->rdx = 0;
        return ptrace(PTRACE_SETREGS, caller, 0, call) == 0;
    case CALL_PLAIN_STAT:
        *(call->orig_rax == SYS_statx ? &call->rdx : &call->r10) &= ~AT_NO_AUTOMOUNT;
        return ptrace(PTRACE_SETREGS, caller, 0, call) == 0;
    default:
        return false;
    }
}

/* Returns true if the call's result must be seen. */
static bool decide(pid_t caller)
{
    struct user_regs_struct call;
    if (ptrace(PTRACE_GETREGS, caller, 0, &call) < 0)
        kill(caller, SIGKILL);
    else if (action_for(call.orig_rax) == CALL_WHOLE_WRITE)
        return true;
    else if (!may_go_on(caller, &call))
        refuse_call(caller, call.orig_rax);
    return false;
}

#else

static bool decide(pid_t caller)
{
    kill(caller, SIGKILL);
    return false;
}

#endif

/* gVisor loses a SIGCONT that comes while a traced process is about to stop, so ours is sent again. */
static bool wants_stop, last_stop_was_ours;

void note_signal(int signal_number, bool is_for_all)
{
    if (signal_number == SIGSTOP || (signal_number == SIGCONT && is_for_all))
        wants_stop = signal_number == SIGSTOP;
}

static void note_delivery(pid_t thread, int signal_number)
{
    siginfo_t sent;
    if (signal_number >= SIGSTOP && signal_number <= SIGTTOU && ptrace(PTRACE_GETSIGINFO, thread, 0, &sent) == 0)
        last_stop_was_ours = signal_number == SIGSTOP && sent.si_pid == 1;
}

/* Lets a traced thread that has stopped go on, as it would have without a tracer. */
void resume_traced(pid_t thread, int wait_status)
{
    int event = wait_status >> 16, signal_number = WSTOPSIG(wait_status);
    if (!event && signal_number == SIGSEGV && grow_stack(thread))
        return;
    if (event == PTRACE_EVENT_SECCOMP || signal_number == AT_CALL) {
        bool stops_again = event ? decide(thread) : follow_write(thread);
        ptrace(stops_again ? PTRACE_SYSCALL : PTRACE_CONT, thread, 0, 0);
        return;
    }
    if (event == PTRACE_EVENT_FORK || event == PTRACE_EVENT_VFORK || event == PTRACE_EVENT_CLONE)
        count_threads(1);
    if (!event)
        note_delivery(thread, signal_number);
    bool is_group_stop = event == PTRACE_EVENT_STOP && signal_number != SIGTRAP;
    if (is_group_stop && last_stop_was_ours && !wants_stop)
        kill(thread, SIGCONT);
    ptrace(is_group_stop ? PTRACE_LISTEN : PTRACE_CONT, thread, 0, event ? 0 : signal_number);
}
