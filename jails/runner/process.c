/* Starting, signalling and reaping runs. A run is one command and all that it starts. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "runner.h"

/* The kernel counts queued signals for a whole user, the worker and other jails included. */
#define QUEUED_SIGNALS 1024

#define MOST_CHANGES_AT_ONCE 64

/* A mark is kept in the limit on resident memory: Linux ignores that, and children inherit it.
 * jails/harness/workspace/nsjudge_interpreter.py has this number too. */
#define NO_MARK (1ull << 60)

/* Written by a child before its command starts; the command itself cannot reach it. */
struct launch {
    pid_t pid;
    uint64_t started_ns;
    int error;
    int exec_error;
    int tracing_stage;
};

struct run {
    pid_t pid; /* 0 when the slot is free */
    bool alone;
    struct reply report;
};

static struct run *runs;
static volatile struct launch *launches;
static int child_signals;
/* Counted only on gVisor, where no cgroup says that a limit was reached. */
static int64_t threads, most_threads;
static char *strings[MAX_STRINGS + 2];
/* The hosting interpreter's handlers, which its forks get back. */
static struct sigaction host_actions[NSIG];

static uint64_t now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000ull + now.tv_nsec;
}

static bool limit(int resource, rlim_t value, bool may_raise)
{
    struct rlimit limits;
    if (getrlimit(resource, &limits) < 0)
        return false;
    limits.rlim_cur = value < limits.rlim_max ? value : limits.rlim_max;
    if (!may_raise)
        limits.rlim_max = limits.rlim_cur;
    return setrlimit(resource, &limits) == 0;
}

int processes_init(void)
{
    runs = private_memory(MAX_RUNS * sizeof *runs);
    launches = mmap(NULL, MAX_RUNS * sizeof *launches, PROT_READ | PROT_WRITE,
                    MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    /* PID 1 without handlers cannot be signalled from inside its namespace. */
    struct sigaction standard = {.sa_handler = SIG_DFL};
    for (int number = 1; number < NSIG; number++)
        sigaction(number, &standard, &host_actions[number]);
    sigset_t child;
    sigemptyset(&child);
    sigaddset(&child, SIGCHLD);
    sigset_t blocked = child;
    if (on_gvisor) /* whose PID 1 has no such protection. The filter keeps SIGKILL and SIGSTOP away. */
        sigfillset(&blocked);
    sigprocmask(SIG_SETMASK, &blocked, NULL);
    child_signals = signalfd(-1, &child, SFD_CLOEXEC | SFD_NONBLOCK);
    if (launches == MAP_FAILED || child_signals < 0)
        die("signalfd");
    if (!on_gvisor && !limit(RLIMIT_SIGPENDING, QUEUED_SIGNALS, false))
        die("setrlimit");
    return child_signals;
}

/* gVisor makes the host's end of a stream non-blocking, and passes that on when it comes again. */
static bool make_blocking(int fd)
{
    return !on_gvisor || fcntl(fd, F_SETFL, 0) == 0;
}

static bool enter_run(const struct request *request, const int *fds, size_t fd_count)
{
    if (on_gvisor)
        wait_for_tracer(&launches[request->run].tracing_stage);
    for (size_t i = request->stream_count; i < fd_count; i++)
        if (write(fds[i], "0", 1) != 1)
            return false;
    for (uint32_t i = 0; i < request->stream_count; i++)
        if (dup2(fds[i], i) < 0 || !make_blocking(i))
            return false;
    if ((request->option & RUN_OPEN_STDIN) &&
        dup2(open("/proc/self/fd/0", O_RDONLY), STDIN_FILENO) < 0)
        return false;
    sigset_t none;
    sigemptyset(&none);
    /* Contest code often raises its own stack limit; the memory limit bounds it anyway. */
    return syscall(SYS_close_range, request->stream_count, INT_MAX, 0) == 0 && setpgid(0, 0) == 0 &&
           limit(RLIMIT_STACK, request->stack_bytes, true) &&
           (!request->number || limit(RLIMIT_RSS, NO_MARK + request->number, true)) &&
           limit(RLIMIT_FSIZE, request->file_bytes, false) &&
           limit(RLIMIT_NOFILE, RUN_DESCRIPTORS, false) &&
           (on_gvisor /* whose CPU clock follows the wall clock */ || limit(RLIMIT_CPU, request->cpu_seconds, false)) &&
           limit(RLIMIT_NPROC, request->processes + 1 /* the runner */, false) &&
           sigprocmask(SIG_SETMASK, &none, NULL) == 0 && (!on_gvisor || load_filter_for_run());
}

/* Gives a forked interpreter what exec would have given a new one. */
static void become_ordinary(const struct request *request)
{
    munmap((void *)launches, MAX_RUNS * sizeof *launches);
    for (int number = 1; number < NSIG; number++)
        if (host_actions[number].sa_handler != SIG_DFL)
            sigaction(number, &host_actions[number], NULL);
    prctl(PR_SET_DUMPABLE, 1);
#ifdef HOSTED
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, request->stack_bytes);
    pthread_setattr_default_np(&attributes);
#else
    (void)request;
#endif
}

/* Points `strings` at the arguments, a NULL, the variables and another NULL. */
static bool split_text(struct request *request, size_t text_bytes)
{
    uint64_t count = (uint64_t)request->argument_count + request->variable_count;
    if (count > MAX_STRINGS || request->argument_count == 0)
        return false;
    char *next = request->text, **slot = strings;
    for (uint64_t i = 0; i < count; i++) {
        if (next >= request->text + text_bytes)
            return false;
        *slot++ = next;
        next += strlen(next) + 1;
        if (i + 1 == request->argument_count)
            *slot++ = NULL;
    }
    *slot = NULL;
    return true;
}

static __attribute__((noinline)) _Noreturn void
execute(const struct request *request, const int *fds, size_t fd_count, volatile struct launch *launch)
{
    if (enter_run(request, fds, fd_count)) {
        launch->started_ns = now_ns();
        execve(strings[0], strings, strings + request->argument_count + 1);
        launch->exec_error = errno;
    } else {
        launch->error = errno;
    }
    _exit(127);
}

char **start_run(struct request *request, size_t text_bytes, const int *fds, size_t fd_count)
{
    struct reply report = {.kind = REPLY_ENDED, .run = request->run, .refused_call = -1};
    if (request->run >= MAX_RUNS || runs[request->run].pid || request->stream_count > fd_count ||
        request->stream_count > MAX_STREAMS || !split_text(request, text_bytes)) {
        report.error = EINVAL;
        send_reply(&report, NULL, 0);
        return NULL;
    }
    if ((report.error = take_put_error())) {
        send_reply(&report, NULL, 0);
        return NULL;
    }
    volatile struct launch *launch = &launches[request->run];
    *launch = (struct launch){.started_ns = now_ns()};
    pid_t pid;
    /* A vfork child that waits for its stdin, or that another run stops, would hold up the runner. */
    if (request->option == RUN_ALONE && !on_gvisor) {
        if ((pid = vfork()) == 0)
            execute(request, fds, fd_count, launch);
    } else if ((pid = fork()) == 0) {
        if (!(request->option & RUN_FORK))
            execute(request, fds, fd_count, launch);
        if (!enter_run(request, fds, fd_count)) {
            launch->error = errno;
            _exit(127);
        }
        launch->started_ns = now_ns();
        become_ordinary(request);
        return strings;
    }
    if (pid < 0) {
        report.error = errno;
        send_reply(&report, NULL, 0);
    } else {
        launch->pid = pid;
        runs[request->run] = (struct run){pid, request->option & RUN_ALONE, report};
        most_threads = request->processes;
        count_threads(1);
        if (on_gvisor && !start_tracing(pid, &launch->tracing_stage)) {
            launch->error = request->option & RUN_ALONE ? errno : 0;
            kill(pid, SIGKILL);
        }
    }
    memset(strings, 0, (request->argument_count + request->variable_count + 2) * sizeof *strings);
    return NULL;
}

void signal_run(uint32_t index, int signal_number)
{
    struct run *run = index < MAX_RUNS && runs[index].pid ? &runs[index] : NULL;
    note_signal(signal_number, index == EVERY_RUN);
    if (index == EVERY_RUN || (run && run->alone)) {
        kill(-1, signal_number);
    } else if (run) {
        /* The command may have left its process group, or not have made it yet. */
        if (getpgid(run->pid) != run->pid)
            kill(run->pid, signal_number);
        kill(-run->pid, signal_number);
    }
}

/* Also of a run that has ended, until its number is used again. */
pid_t pid_of_run(uint32_t index)
{
    return index < MAX_RUNS ? launches[index].pid : 0;
}

struct marks {
    uint64_t first, count;
};

static void kill_if_marked(pid_t pid, void *context)
{
    const struct marks *marks = context;
    struct rlimit mark;
    for (struct run *run = runs; run < runs + MAX_RUNS; run++)
        if (run->pid == pid)
            return;
    if (prlimit(pid, RLIMIT_RSS, NULL, &mark) == 0 && mark.rlim_cur - NO_MARK - marks->first < marks->count)
        kill(pid, SIGKILL);
}

/* Kills what runs have started, whatever group it is in, but not the runs' own first processes. */
void kill_marked(uint64_t first, uint32_t count)
{
    /* A killed process starts no other, so a later round finds those that an earlier one missed. */
    for (int round = 0; round < 3; round++)
        for_each_task("/proc", kill_if_marked, &(struct marks){first, count});
}

void count_threads(int change)
{
    threads += change;
    for (struct run *run = runs; on_gvisor && threads >= most_threads && run < runs + MAX_RUNS; run++)
        run->report.was_at_process_limit = true;
}

void refuse_call(pid_t caller, int call)
{
    pid_t group = getpgid(caller);
    for (uint32_t index = 0; index < MAX_RUNS; index++) {
        struct run *run = &runs[index];
        if (run->pid && (run->alone || run->pid == group)) {
            if (run->report.refused_call < 0)
                run->report.refused_call = call & 0x7fffffff;
            signal_run(index, SIGKILL);
        }
    }
    kill(caller, SIGKILL);
}

static void add_usage(struct reply *report, const struct rusage *usage)
{
    report->cpu_ns += (usage->ru_utime.tv_sec + usage->ru_stime.tv_sec) * 1000000000ull +
                      (usage->ru_utime.tv_usec + usage->ru_stime.tv_usec) * 1000ull;
    if ((uint64_t)usage->ru_maxrss > report->peak_resident_kb)
        report->peak_resident_kb = usage->ru_maxrss;
}

static void finish_run(struct run *run, int wait_status)
{
    struct reply *report = &run->report;
    volatile struct launch *launch = &launches[report->run];
    report->wall_ns = now_ns() - launch->started_ns;
    report->wait_status = wait_status;
    report->error = launch->error;
    report->exec_error = launch->exec_error;
    if (run->alone) {
        /* Every process in the jail descends from PID 1: no children means nothing is alive. */
        struct rusage usage;
        for (int status, wait = WNOHANG;;) {
            pid_t pid = wait4(-1, &status, wait | __WALL, &usage);
            if (pid > 0 && !WIFSTOPPED(status)) {
                add_usage(report, &usage);
            } else if (pid >= 0) {
                kill(-1, SIGKILL);
                wait = 0;
            } else if (errno != EINTR) {
                break;
            }
        }
        threads = 0;
        report->untouched = scratch_untouched() && !calls_left_trace();
    }
    send_reply(report, NULL, 0);
    *run = (struct run){0};
}

void reap_children(void)
{
    struct signalfd_siginfo signal;
    if (read(child_signals, &signal, sizeof signal) < 0 && errno != EAGAIN)
        die("signalfd");
    int status;
    struct rusage usage;
    for (int taken = 0; taken < MOST_CHANGES_AT_ONCE; taken++) {
        pid_t pid = wait4(-1, &status, WNOHANG | __WALL, &usage);
        if (pid <= 0)
            return;
        if (WIFSTOPPED(status)) {
            resume_traced(pid, status);
            continue;
        }
        threads--;
        for (struct run *run = runs; run < runs + MAX_RUNS; run++) {
            if (run->pid == pid || run->alone)
                add_usage(&run->report, &usage);
            if (run->pid == pid)
                finish_run(run, status);
        }
    }
    kill(getpid(), SIGCHLD); /* The rest waits, so that a run cannot keep the worker from being heard. */
}
