/* WASI's arguments, clocks and random bytes. Each is the same in every run. */
#define _GNU_SOURCE
#include "nsjudge_wasm.h"

#include <string.h>
#include <time.h>

enum { REAL_TIME = 0, CLOCKS = 4, ABSOLUTE_TIME = 1 };
enum { EVENT_BYTES = 32, CLOCK_EVENT = 0 };
static const uint64_t SECOND_NS = 1000000000;
/* The start of the year 2020. */
static const uint64_t EPOCH_NS = 1577836800000000000;

static uint32_t args_sizes_get(const uint64_t *a) {
    uint32_t count = 0, size = 0;
    for (; program_arguments[count]; count++)
        size += strlen(program_arguments[count]) + 1;
    put32(a[0], count);
    put32(a[1], size);
    return WASI_OK;
}

static uint32_t args_get(const uint64_t *a) {
    uint64_t address = a[1];
    for (size_t i = 0; program_arguments[i]; i++) {
        size_t size = strlen(program_arguments[i]) + 1;
        put32(a[0] + 4 * i, address);
        memcpy(guest(address, size), program_arguments[i], size);
        address += size;
    }
    return WASI_OK;
}

static uint32_t environ_sizes_get(const uint64_t *a) {
    put32(a[0], 0);
    put32(a[1], 0);
    return WASI_OK;
}

static uint32_t do_nothing(const uint64_t *a) {
    (void)a;
    return WASI_OK;
}

/* Every clock moves by a nanosecond for each unit of fuel. */
static uint64_t now_ns(uint64_t clock) { return (clock == REAL_TIME ? EPOCH_NS : 0) + fuel_used(); }

static uint32_t clock_res_get(const uint64_t *a) {
    put64(a[1], 1);
    return a[0] < CLOCKS ? WASI_OK : WASI_INVAL;
}

static uint32_t clock_time_get(const uint64_t *a) {
    put64(a[2], now_ns(a[0]));
    return a[0] < CLOCKS ? WASI_OK : WASI_INVAL;
}

/* Only sleeping is supported: whether a pipe is ready would differ from run to run. */
static uint32_t poll_oneoff(const uint64_t *a) {
    uint64_t subscription = a[0], event = a[1], count = a[2];
    if (count != 1 || number_at(subscription + 8, 1) != CLOCK_EVENT)
        return WASI_NOTSUP;
    uint64_t tag = number_at(subscription, 8), wait_ns = number_at(subscription + 24, 8);
    if (number_at(subscription + 40, 2) & ABSOLUTE_TIME) {
        uint64_t now = now_ns(number_at(subscription + 16, 4));
        wait_ns = wait_ns > now ? wait_ns - now : 0;
    }
    if (!has_fuel_limit) /* The wall clock is then what limits a sleep. */
        nanosleep(&(struct timespec){wait_ns / SECOND_NS, wait_ns % SECOND_NS}, NULL);
    burn(wait_ns);
    memset(guest(event, EVENT_BYTES), 0, EVENT_BYTES);
    put64(event, tag);
    put32(a[3], 1);
    return WASI_OK;
}

static uint32_t random_get(const uint64_t *a) {
    static uint64_t state = 1;
    uint8_t *bytes = guest(a[0], a[1]);
    burn(a[1]);
    for (uint64_t i = 0; i < a[1]; i++) { /* The top byte of a linear congruential generator. */
        state = state * 6364136223846793005u + 1442695040888963407u;
        bytes[i] = state >> 56;
    }
    return WASI_OK;
}

const Call PROCESS_CALLS[] = {
    {"args_get", "ii", args_get},
    {"args_sizes_get", "ii", args_sizes_get},
    {"environ_get", "ii", do_nothing},
    {"environ_sizes_get", "ii", environ_sizes_get},
    {"clock_res_get", "ii", clock_res_get},
    {"clock_time_get", "iIi", clock_time_get},
    {"poll_oneoff", "iiii", poll_oneoff},
    {"random_get", "ii", random_get},
    {"sched_yield", "", do_nothing},
    {"proc_raise", "i", NULL},
    {"sock_accept", "iii", NULL},
    {"sock_recv", "iiiiii", NULL},
    {"sock_send", "iiiii", NULL},
    {"sock_shutdown", "ii", NULL},
    {NULL, NULL, NULL},
};
