/* Compiles a WebAssembly module to machine code, or runs that code and counts its fuel.

       nsjudge-wasm compile MODULE CODE
       nsjudge-wasm run MEMORY_MB CODE ARGUMENT...

   NSJUDGE_FUEL is the limit. NSJUDGE_FUEL_FD is the last descriptor, which gets the fuel used and
   a word for the ending: see engine/execution/fuel.py. The program can reach neither. */
#define _GNU_SOURCE
#include "nsjudge_wasm.h"

#include <fcntl.h>
#include <inttypes.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#ifdef __aarch64__
#define TARGET "aarch64-unknown-linux-gnu"
#else
#define TARGET "x86_64-unknown-linux-gnu"
#endif

enum {
    /* The stack comes first in memory, and grows down to these bytes, which nothing may touch.
       So a null pointer fails as it does in a native program. */
    GUARD_BYTES = 16 << 20,
    /* For our own frames and wasmtime's, beyond the program's. */
    SPARE_STACK_BYTES = 1 << 20,
    /* A system call takes real time, so a loop of them must not be nearly free. */
    FUEL_PER_CALL = 1000,
    MOST_PARAMETERS = 9,
    MOST_STREAMS = 64,
};
static const uint64_t NO_LIMIT = INT64_MAX / 2;

char **program_arguments;
bool has_fuel_limit;

static Context *context;
static uint8_t *memory;
static size_t memory_bytes, stack_bytes;
/* One more than the limit, so that none is left exactly when the limit has been passed. */
static uint64_t fuel_given;
static int report_fd = -1;
static bool allocation_failed;

/* Ending */

static void report(uint64_t fuel, const char *ending) {
    if (report_fd >= 0)
        dprintf(report_fd, "%" PRIu64 " %s\n", fuel, ending);
}

static _Noreturn void die_of(int number) {
    signal(number, SIG_DFL);
    raise(number);
    _exit(128 + number);
}

/* Fuel is checked only at calls and loops, so a program can end just after it has run out. */
static void end_if_out_of_fuel(void) {
    if (fuel_used() < fuel_given)
        return;
    report(fuel_given, "fuel");
    die_of(SIGKILL);
}

static _Noreturn void exit_with(uint32_t code) {
    end_if_out_of_fuel();
    report(fuel_used(), "ended");
    _exit(code);
}

static _Noreturn void crash(int number, const char *ending, const char *message) {
    end_if_out_of_fuel();
    dprintf(STDERR_FILENO, "%s\n", message);
    report(fuel_used(), ending);
    die_of(number);
}

/* For a failure of ours, or of a module to compile. */
static _Noreturn void fail(const char *what, const Error *error) {
    Bytes said = {0, ""};
    if (error)
        wasmtime_error_message(error, &said);
    dprintf(STDERR_FILENO, "error: %s %.*s\n", what, (int)said.size, said.data);
    report(0, "failed");
    _exit(1);
}

static void check(const Error *error, const char *what) {
    if (error)
        fail(what, error);
}

/* Fuel and memory */

uint64_t fuel_used(void) {
    uint64_t left;
    check(wasmtime_context_get_fuel(context, &left), "reading the fuel:");
    return fuel_given - left;
}

void burn(uint64_t fuel) {
    uint64_t left = fuel_given - fuel_used();
    check(wasmtime_context_set_fuel(context, left > fuel ? left - fuel : 0), "setting the fuel:");
    end_if_out_of_fuel();
}

static _Noreturn void crash_of_bad_address(void) {
    if (allocation_failed)
        crash(SIGSEGV, "memory", "WebAssembly: out of memory");
    crash(SIGSEGV, "ended", "WebAssembly: a system call was given an invalid address");
}

void *guest(uint64_t address, uint64_t size) {
    if (size == 0)
        return memory;
    if (address < GUARD_BYTES || address > memory_bytes || size > memory_bytes - address)
        crash_of_bad_address();
    return memory + address;
}

void put32(uint64_t address, uint32_t value) { memcpy(guest(address, 4), &value, 4); }

void put64(uint64_t address, uint64_t value) { memcpy(guest(address, 8), &value, 8); }

uint64_t number_at(uint64_t address, size_t size) {
    uint64_t value = 0;
    memcpy(&value, guest(address, size), size);
    return value;
}

static void note_memory(const Export *found) {
    memory = wasmtime_memory_data(context, &found->of);
    memory_bytes = wasmtime_memory_data_size(context, &found->of);
}

/* What the program can import */

static Trap *on_call(void *data, Caller *caller, RawValue *values, size_t count) {
    const Call *call = data;
    Context *outer = context;
    context = wasmtime_caller_context(caller);
    Export found;
    memory_bytes = 0;
    if (wasmtime_caller_export_get(caller, "memory", 6, &found) && found.kind == EXPORTED_MEMORY)
        note_memory(&found);
    uint64_t arguments[MOST_PARAMETERS];
    for (size_t i = 0; call->parameters[i]; i++)
        arguments[i] = call->parameters[i] == 'I' ? values[i].i64 : values[i].i32;
    burn(FUEL_PER_CALL);
    uint32_t result = call->run ? call->run(arguments) : WASI_NOTSUP;
    if (count)
        values[0].i32 = result;
    context = outer;
    return NULL;
}

static uint32_t proc_exit(const uint64_t *arguments) { exit_with(arguments[0]); }

static uint32_t note_failed_allocation(const uint64_t *arguments) {
    (void)arguments;
    allocation_failed = true;
    return 0;
}

static void define(Linker *linker, const char *module, const Call *call, bool has_result) {
    ValueType *types[MOST_PARAMETERS], *error_number = wasm_valtype_new(TYPE_I32);
    size_t count = strlen(call->parameters);
    for (size_t i = 0; i < count; i++)
        types[i] = wasm_valtype_new(call->parameters[i] == 'I' ? TYPE_I64 : TYPE_I32);
    ValueTypes parameters, results;
    wasm_valtype_vec_new(&parameters, count, types);
    wasm_valtype_vec_new(&results, has_result, &error_number);
    FunctionType *type = wasm_functype_new(&parameters, &results);
    check(wasmtime_linker_define_func_unchecked(linker, module, strlen(module), call->name,
                                                strlen(call->name), type, on_call, (void *)call,
                                                NULL),
          "defining a system call:");
}

static Linker *new_linker(Engine *engine) {
    static const char WASI[] = "wasi_snapshot_preview1";
    static const Call EXIT = {"proc_exit", "i", proc_exit};
    static const Call NO_MEMORY = {"allocation_failed", "", note_failed_allocation};
    Linker *linker = wasmtime_linker_new(engine);
    const Call *lists[] = {FILE_CALLS, PATH_CALLS, PROCESS_CALLS};
    for (size_t i = 0; i < sizeof lists / sizeof *lists; i++)
        for (const Call *call = lists[i]; call->name; call++)
            define(linker, WASI, call, true);
    define(linker, WASI, &EXIT, false);
    define(linker, "nsjudge", &NO_MEMORY, false);
    return linker;
}

static Engine *new_engine(void) {
    Config *config = wasm_config_new();
    /* With a named target the code suits every processor, as a cached build must. */
    check(wasmtime_config_target_set(config, TARGET), "choosing the target:");
    wasmtime_config_consume_fuel_set(config, true);
    wasmtime_config_cranelift_nan_canonicalization_set(config, true);
    wasmtime_config_wasm_relaxed_simd_deterministic_set(config, true);
    wasmtime_config_wasm_threads_set(config, false);
    wasmtime_config_wasm_memory64_set(config, false);
    wasmtime_config_parallel_compilation_set(config, false);
    wasmtime_config_memory_init_cow_set(config, false);
    wasmtime_config_native_unwind_info_set(config, false);
    if (stack_bytes) {
        wasmtime_config_max_wasm_stack_set(config, stack_bytes);
        wasmtime_config_async_stack_size_set(config, stack_bytes + SPARE_STACK_BYTES);
    }
    return wasm_engine_new_with_config(config);
}

/* Running */

static bool find(const Handle *instance, const char *name, uint8_t kind, Export *found) {
    return wasmtime_instance_export_get(context, instance, name, strlen(name), found) &&
           found->kind == kind;
}

/* The pointer to the stack that the compiler keeps in memory, or 0 if it is not exported. */
static uint32_t stack_pointer(const Handle *instance) {
    Export found;
    Value value = {0};
    if (find(instance, "__stack_pointer", EXPORTED_GLOBAL, &found))
        wasmtime_global_get(context, &found.of, &value);
    return value.of.i32;
}

static _Noreturn void end_by_trap(const Trap *trap, bool is_stack_full) {
    uint8_t code = TRAP_UNREACHABLE;
    wasmtime_trap_code(trap, &code);
    if (code == TRAP_OUT_OF_FUEL)
        burn(NO_LIMIT * 2);
    bool is_bad_address = code == TRAP_MEMORY_OUT_OF_BOUNDS;
    if (code == TRAP_STACK_OVERFLOW || (is_bad_address && is_stack_full))
        crash(SIGSEGV, "stack", "WebAssembly: out of stack");
    if (allocation_failed && (is_bad_address || code == TRAP_UNREACHABLE))
        crash(SIGABRT, "memory", "WebAssembly: out of memory");
    Bytes said;
    wasm_trap_message(trap, &said);
    bool is_arithmetic = code >= TRAP_INTEGER_OVERFLOW && code <= TRAP_BAD_CONVERSION;
    int number = is_arithmetic ? SIGFPE : code == TRAP_UNREACHABLE ? SIGABRT : SIGSEGV;
    crash(number, "ended", said.data);
}

/* For a module that cannot run, which only an unusual source gives. */
static _Noreturn void end_by_error(const Error *error) {
    Bytes said;
    wasmtime_error_message(error, &said);
    crash(SIGABRT, "ended", strndup(said.data, said.size));
}

static void *run(void *path) {
    Engine *engine = new_engine();
    Module *module;
    check(wasmtime_module_deserialize_file(engine, path, &module), "loading the program:");
    context = wasmtime_store_context(wasmtime_store_new(engine, NULL, NULL));
    check(wasmtime_context_set_fuel(context, fuel_given), "setting the fuel:");

    Handle instance;
    Trap *trap = NULL;
    Error *error =
        wasmtime_linker_instantiate(new_linker(engine), context, module, &instance, &trap);
    if (trap)
        end_by_trap(trap, false);
    if (error)
        end_by_error(error);
    Export start, its_memory;
    if (!find(&instance, "_start", EXPORTED_FUNCTION, &start) ||
        !find(&instance, "memory", EXPORTED_MEMORY, &its_memory))
        crash(SIGABRT, "ended", "WebAssembly: the module is not a program");
    note_memory(&its_memory);
    if (mprotect(memory, GUARD_BYTES, PROT_NONE) < 0)
        fail("guarding the stack", NULL);

    uint32_t top = stack_pointer(&instance);
    error = wasmtime_func_call(context, &start.of, NULL, 0, NULL, 0, &trap);
    if (trap) {
        /* A function that calls no other uses its frame without moving the pointer. */
        uint32_t now = stack_pointer(&instance);
        end_by_trap(trap, top && (now < 2 * GUARD_BYTES || now > top));
    }
    if (error)
        end_by_error(error);
    exit_with(0);
}

static int start(const char *memory_mb, char **arguments) {
    const char *limit = getenv("NSJUDGE_FUEL"), *descriptor = getenv("NSJUDGE_FUEL_FD");
    has_fuel_limit = limit != NULL;
    fuel_given = 1 + (limit ? strtoull(limit, NULL, 10) : NO_LIMIT);
    report_fd = descriptor ? atoi(descriptor) : -1;
    open_first_descriptors(descriptor ? report_fd : MOST_STREAMS);
    char *path = arguments[0];
    program_arguments = arguments;
    program_arguments[0] = "main";

    /* As in a native program, calls may take all of the memory. */
    stack_bytes = strtoull(memory_mb, NULL, 10) << 20;
    pthread_attr_t attributes;
    pthread_t thread;
    if (pthread_attr_init(&attributes) ||
        pthread_attr_setstacksize(&attributes, stack_bytes + SPARE_STACK_BYTES) ||
        pthread_create(&thread, &attributes, run, path))
        fail("starting the program's thread", NULL);
    return pthread_join(thread, NULL);
}

static int compile(const char *from, const char *to) {
    struct stat status;
    int fd = open(from, O_RDONLY);
    if (fd < 0 || fstat(fd, &status) < 0)
        fail("the compiler made no module", NULL);
    void *wasm = mmap(NULL, status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
    if (wasm == MAP_FAILED)
        fail("the module cannot be read", NULL);
    /* The name, after its length, of the trap that newer linkers put in place of any other main. */
    static const char NO_MAIN[] = "\23undefined_weak:main";
    if (memmem(wasm, status.st_size, NO_MAIN, sizeof NO_MAIN - 1))
        fail("there is no `int main(void)` or `int main(int, char **)`", NULL);
    Module *module;
    Bytes code;
    check(wasmtime_module_new(new_engine(), wasm, status.st_size, &module), "invalid module:");
    check(wasmtime_module_serialize(module, &code), "saving the machine code:");
    FILE *file = fopen(to, "w");
    if (!file || fwrite(code.data, 1, code.size, file) != code.size || fclose(file))
        fail("the machine code cannot be written", NULL);
    return 0;
}

int main(int count, char **arguments) {
    if (count == 4 && !strcmp(arguments[1], "compile"))
        return compile(arguments[2], arguments[3]);
    if (count >= 4 && !strcmp(arguments[1], "run"))
        return start(arguments[2], arguments + 3);
    fail("expected `compile` or `run`", NULL);
}
