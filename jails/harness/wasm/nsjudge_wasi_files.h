/* The program's descriptors, which the calls on files and on paths share. */
#pragma once

#include "nsjudge_wasm.h"

#include <sys/stat.h>

enum { MOST_DESCRIPTORS = 128 };
/* WASI's types of file, and its flag for appending. */
enum { OTHER = 0, FOLDER = 3, REGULAR_FILE = 4, APPEND = 1 };

typedef struct {
    bool is_open, is_pipe;
    int fd;
    /* For a folder, its path; and the program's name for one that it starts with. */
    char *folder;
    const char *given_as;
    /* For a pipe: what has been taken from it, and whether a line has ever been left unfinished. */
    char *taken;
    size_t start, end;
    bool lacks_lines;
} Descriptor;

extern Descriptor descriptors[MOST_DESCRIPTORS];

/* Gives the call WASI_BADF unless the program has this descriptor. */
#define DESCRIPTOR(name, number)                                      \
    if ((number) >= MOST_DESCRIPTORS || !descriptors[number].is_open) \
        return WASI_BADF;                                             \
    Descriptor *name = &descriptors[number]

/* WASI's number for what a call of the host's has just returned. */
uint32_t outcome(long result);
uint8_t type_of(mode_t mode);
Descriptor described(int fd, const char *path);
uint32_t tell_status(int result, const struct stat *status, uint64_t address);
