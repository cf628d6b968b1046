/* The runner is PID 1 of a jail. engine/sandbox/nsjail/protocol.py mirrors the messages below. */
#ifndef NSJUDGE_RUNNER_H
#define NSJUDGE_RUNNER_H

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#define TEXT_BYTES (160 * 1024)
#define ANSWER_BYTES (64 * 1024)
#define MAX_STRINGS 8192
/* The standard three, and the pair that a manager has for each of 16 processes. */
#define MAX_STREAMS 35
#define MAX_FDS (MAX_STREAMS + 7)
#define MAX_RUNS 64
#define MAX_SUPERVISED 16
/* The most descriptors that a run may have. The kernel counts those in transit on sockets for a
 * whole user, the worker and other jails included, against each sender's own limit. */
#define RUN_DESCRIPTORS 1024

enum operation {
    OP_FILTER = 1, OP_RUN, OP_SIGNAL, OP_OPEN, OP_REMOVE, OP_RESET, OP_PUT, OP_FORK,
    OP_DESCRIBE, OP_LIST, OP_SPACE, OP_MOVE, OP_LINK, OP_SET_MODE, OP_WATCH, OP_UNWATCH, OP_EVENTS,
    OP_PID, OP_KILL_MARKED,
    /* Only in a guest. A microVM's relay answers the last two itself. */
    OP_HOLD, OP_READ, OP_WRITE, OP_RELEASE, OP_SURVEY, OP_KILL_LARGEST, OP_LIMIT, OP_USAGE,
};
enum reply_kind { REPLY_DONE = 1, REPLY_ENDED };
enum call_action {
    CALL_OWN_FILES = 1, CALL_NO_EFFECT, CALL_OWN_SOCKETS, CALL_UNPLUGGED, CALL_OWN_WATCHES, CALL_NOTED, CALL_PLAIN_STAT,
    CALL_WHOLE_WRITE,
};
enum open_mode { OPEN_READ, OPEN_OVERWRITE, OPEN_CREATE, OPEN_CREATE_EXECUTABLE, OPEN_MAKE_FOLDER };

/* Added to an open_mode: the path is below /program, which only a template's copy can write. */
#define IN_PROGRAM 0x100
/* As the option of OP_DESCRIBE: describe what a link leads to. */
#define FOLLOW_LINK 1
/* As the run of OP_FORK: /work is also /home/user; there is a loopback, and terminals. */
#define WITH_HOME 1
#define AS_MACHINE 2
/* As the option of OP_FILTER: be a template, and leave the filter to each copy. */
#define AS_TEMPLATE 1
/* Or: the kernel is a guest's. In a microVM a descriptor of /program comes with the request. On
 * gVisor a second socket does, for reading and writing by a handle. */
#define IN_MICROVM 2
#define ON_GVISOR 4
/* With ON_GVISOR: it starts as the user 0, and must call itself 1000. */
#define RENAME_USER 8
/* Or: it stays the user 0, who must not own /dev, where a change would outlast a reset. */
#define DISOWN_DEVICES 16
/* The run has the jail to itself: whatever is alive when it ends is killed. */
#define RUN_ALONE 1
/* Return to the hosting interpreter in the child, instead of calling exec. */
#define RUN_FORK 2
/* The first stream is only a path to a FIFO. The child opens it, and so waits for a writer. */
#define RUN_OPEN_STDIN 4
/* As the run of OP_SIGNAL: every process in the jail. */
#define EVERY_RUN 0xffffffffu

struct request {
    uint32_t operation;
    uint32_t run;
    uint32_t option; /* RUN_ flags, a signal, an open_mode, a file's mode, a watch, or for OP_FORK a uid */
    uint32_t argument_count;
    uint32_t variable_count;
    uint32_t stream_count; /* descriptors after these are cgroups to join */
    uint64_t stack_bytes;
    uint64_t file_bytes;
    uint64_t cpu_seconds;
    uint64_t processes;
    /* A run's mark, or the first of `run` marks; a place in a folder; or a file's time in seconds. */
    uint64_t number;
    /* A filter; or strings that each end in NUL: a path (for OP_PUT the content follows), two
     * paths, a command's arguments and variables, or for OP_FORK the options of three mounts. */
    char text[TEXT_BYTES];
};

/* The text of OP_FILTER is this, and then the filter's instructions. */
struct call_policy {
    uint32_t has_listener;
    uint32_t own_network;
    uint32_t has_loopback;
    struct {
        int32_t number;
        uint32_t action; /* a call_action, or 0 where the entry is unused */
    } supervised[MAX_SUPERVISED];
};

struct reply {
    uint32_t kind;
    uint32_t run;
    int32_t error;      /* our own failure */
    int32_t exec_error; /* the command could not be executed */
    int32_t wait_status;
    int32_t refused_call; /* -1 if there was none */
    uint32_t untouched;   /* the scratch folders are as they were */
    uint32_t was_at_process_limit; /* known only on gVisor */
    uint64_t wall_ns;
    uint64_t cpu_ns;
    uint64_t peak_resident_kb;
    uint64_t number; /* an answer's; its text follows */
};

struct answer {
    uint64_t number;
    size_t text_bytes;
    char text[ANSWER_BYTES];
};

/* In an answer's text. The name follows it, and then a link's target. */
struct file_entry {
    uint32_t mode, links;
    uint64_t size_bytes, blocks, inode;
    int64_t seconds[2]; /* modified, and changed */
    uint32_t nanoseconds[2];
    uint32_t target_mode; /* of what a link leads to, or 0 */
    uint16_t name_bytes, target_bytes;
};

/* The answer to OP_SURVEY. The last two count threads. */
struct survey {
    uint32_t processes, asleep, awake;
};

/* As getdents64 gives it. */
struct folder_entry {
    uint64_t inode;
    int64_t next;
    unsigned short size;
    unsigned char type;
    char name[];
};

struct short_path {
    char text[32];
};

/* serve.c. Returns only in the child of a RUN_FORK request, with its arguments. `starting_kb` is
 * the size of a new hosting interpreter, which a fork's cgroup is not charged for. */
__attribute__((visibility("default"))) char **nsjudge_serve(unsigned starting_kb);
void send_reply(const struct reply *reply, const int *fds, size_t fd_count);
void *private_memory(size_t bytes);
extern bool on_gvisor;
bool load_filter_for_run(void);
_Noreturn void die(const char *what);

/* process.c */
int processes_init(void);
char **start_run(struct request *request, size_t text_bytes, const int *fds, size_t fd_count);
void signal_run(uint32_t run, int signal_number);
pid_t pid_of_run(uint32_t run);
void kill_marked(uint64_t first, uint32_t count);
void refuse_call(pid_t caller, int call);
void count_threads(int change);
void reap_children(void);

/* tracing.c */
void wait_for_tracer(volatile int *stage);
bool start_tracing(pid_t child, volatile int *stage);
void note_signal(int signal_number, bool is_for_all);
void resume_traced(pid_t thread, int wait_status);

/* stack.c */
bool grow_stack(pid_t thread);

/* writing.c: for a thread that has stopped on its way into or out of a write. True if it must stop again. */
bool follow_write(pid_t thread);

/* guest.c */
int use_handle(struct request *request, size_t text_bytes, struct answer *answer);
void for_each_task(const char *path, void (*visit)(pid_t, void *), void *context);
void survey_processes(struct answer *answer);
int kill_largest(void);

/* walking.c */
void walking_init(void);
int open_by_walking(int top, const char *path, int flags, int mode, bool follows);

/* template.c. Like fork, but a failure is a negative errno. */
pid_t fork_jail(const struct request *request, bool own_network, int *program_fd);
void rename_user(void);
void disown_devices(void);

/* calls.c */
void calls_init(int listener, const struct call_policy *policy);
void answer_next_call(void);
bool has_waiting_calls(void);
void retry_oldest_call(void);
uint32_t action_for(int call);
void note_trace(void);
bool calls_left_trace(void);

/* files.c. A negative result is an errno. */
void files_init(int program_fd);
struct short_path name_of(int fd);
int open_path(char *path, int flags);
int open_parent(char *path, unsigned mode, char **name, bool create);
int open_file(char *path, unsigned mode);
void put_file(char *text, size_t text_bytes, unsigned mode);
int take_put_error(void);
int remove_file(char *path, unsigned mode);
int move_file(char *paths);
int make_link(char *path_and_target);
int set_mode(char *path, unsigned mode, uint64_t modified_seconds);
bool scratch_untouched(void);
int reset_scratch(void);

/* listing.c. A negative result is an errno. */
void listing_init(void);
int describe_file(char *path, unsigned mode, struct answer *answer);
int list_folder(char *path, uint64_t position, struct answer *answer);
int measure_space(char *path, struct answer *answer);
int watch_folder(char *path, struct answer *answer);
int stop_watching(int number);
int take_events(struct answer *answer);

#endif
