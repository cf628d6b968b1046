/* What the host of a WebAssembly program shares with its system calls.

   The calls are WASI preview 1. They are ours and not wasmtime's, since a run must depend only on
   the program and its input: on no real clock, no random device and no timing of a pipe. */
#pragma once

#include "nsjudge_wasmtime.h"

/* WASI's numbers for errors. */
enum {
    WASI_OK = 0,
    WASI_BADF = 8,
    WASI_INVAL = 28,
    WASI_IO = 29,
    WASI_MFILE = 33,
    WASI_NAMETOOLONG = 37,
    WASI_NOTDIR = 54,
    WASI_NOTSUP = 58,
    WASI_NOTCAPABLE = 76,
};

/* A call's `parameters` have an i for each 32-bit number and an I for each 64-bit one. Without
   `run` it is not supported. Each list ends with a call that has no name. */
typedef struct {
    const char *name, *parameters;
    uint32_t (*run)(const uint64_t *arguments);
} Call;
extern const Call FILE_CALLS[], PATH_CALLS[], PROCESS_CALLS[];

/* The program's own arguments, ending with NULL. */
extern char **program_arguments;
extern bool has_fuel_limit;

/* The program's memory at this address. If it has none there, the run ends. */
void *guest(uint64_t address, uint64_t size);
void put32(uint64_t address, uint32_t value);
void put64(uint64_t address, uint64_t value);
uint64_t number_at(uint64_t address, size_t size);

uint64_t fuel_used(void);
/* Ends the run if there is not so much left. */
void burn(uint64_t fuel);

/* The program may open the first `streams` of our descriptors, as /dev/fd/N. */
void open_first_descriptors(int streams);
