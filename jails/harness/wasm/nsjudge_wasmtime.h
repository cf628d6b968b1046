/* The part of wasmtime's C API that we call. Its wheel has the library but no headers, so
   languages/_wasm.yaml names the one version that these declarations describe. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct Config Config;
typedef struct Engine Engine;
typedef struct Module Module;
typedef struct Store Store;
typedef struct Context Context;
typedef struct Linker Linker;
typedef struct Caller Caller;
typedef struct Error Error;
typedef struct Trap Trap;
typedef struct ValueType ValueType;
typedef struct FunctionType FunctionType;

typedef struct {
    size_t size;
    char *data;
} Bytes;

typedef struct {
    size_t size;
    ValueType **data;
} ValueTypes;

/* An instance, function, global or memory. It has more room than any of them takes. */
typedef struct {
    uint64_t opaque[8];
} Handle;

enum { EXPORTED_FUNCTION = 0, EXPORTED_GLOBAL = 1, EXPORTED_MEMORY = 3 };
typedef struct {
    uint8_t kind;
    Handle of;
} Export;

enum { TYPE_I32 = 0, TYPE_I64 = 1 };
typedef struct {
    uint8_t kind;
    union {
        uint32_t i32;
        Handle room;
    } of;
} Value;

typedef union {
    uint32_t i32;
    uint64_t i64;
    uint8_t room[16];
} RawValue;

enum {
    TRAP_STACK_OVERFLOW = 0,
    TRAP_MEMORY_OUT_OF_BOUNDS = 1,
    TRAP_INTEGER_OVERFLOW = 6,
    TRAP_DIVISION_BY_ZERO = 7,
    TRAP_BAD_CONVERSION = 8,
    TRAP_UNREACHABLE = 9,
    TRAP_OUT_OF_FUEL = 11,
};

typedef Trap *Callback(void *data, Caller *, RawValue *values, size_t count);

Config *wasm_config_new(void);
Error *wasmtime_config_target_set(Config *, const char *triple);
void wasmtime_config_consume_fuel_set(Config *, bool);
void wasmtime_config_cranelift_nan_canonicalization_set(Config *, bool);
void wasmtime_config_wasm_relaxed_simd_deterministic_set(Config *, bool);
void wasmtime_config_wasm_threads_set(Config *, bool);
void wasmtime_config_wasm_memory64_set(Config *, bool);
void wasmtime_config_parallel_compilation_set(Config *, bool);
void wasmtime_config_memory_init_cow_set(Config *, bool);
void wasmtime_config_native_unwind_info_set(Config *, bool);
void wasmtime_config_max_wasm_stack_set(Config *, size_t);
void wasmtime_config_async_stack_size_set(Config *, size_t);
Engine *wasm_engine_new_with_config(Config *);

Error *wasmtime_module_new(Engine *, const void *wasm, size_t size, Module **);
Error *wasmtime_module_serialize(Module *, Bytes *);
Error *wasmtime_module_deserialize_file(Engine *, const char *path, Module **);

Store *wasmtime_store_new(Engine *, void *data, void (*finalizer)(void *));
Context *wasmtime_store_context(Store *);
Error *wasmtime_context_set_fuel(Context *, uint64_t);
Error *wasmtime_context_get_fuel(const Context *, uint64_t *);

ValueType *wasm_valtype_new(uint8_t kind);
void wasm_valtype_vec_new(ValueTypes *, size_t count, ValueType *const *);
FunctionType *wasm_functype_new(ValueTypes *parameters, ValueTypes *results);
Linker *wasmtime_linker_new(Engine *);
Error *wasmtime_linker_define_func_unchecked(Linker *, const char *module, size_t module_size,
                                             const char *name, size_t name_size,
                                             const FunctionType *, Callback *, void *data,
                                             void (*finalizer)(void *));
Error *wasmtime_linker_instantiate(const Linker *, Context *, const Module *, Handle *, Trap **);

bool wasmtime_instance_export_get(Context *, const Handle *, const char *name, size_t, Export *);
Context *wasmtime_caller_context(Caller *);
bool wasmtime_caller_export_get(Caller *, const char *name, size_t, Export *);
Error *wasmtime_func_call(Context *, const Handle *, const Value *arguments, size_t,
                          Value *results, size_t, Trap **);
void wasmtime_global_get(Context *, const Handle *, Value *);
uint8_t *wasmtime_memory_data(const Context *, const Handle *);
size_t wasmtime_memory_data_size(const Context *, const Handle *);

void wasmtime_error_message(const Error *, Bytes *);
void wasm_trap_message(const Trap *, Bytes *);
bool wasmtime_trap_code(const Trap *, uint8_t *code);
