"""Unbuffered Python drops the rest of a write that a pause or a signal cuts short."""

import io
import os
import sys


def finish_short_writes():
    """Has stdout and stderr write all that they are given. Buffered ones do so already."""
    for stream in (sys.stdout, sys.stderr):
        file = getattr(stream, "buffer", None)
        if isinstance(file, io.FileIO):
            file.write = _whole_write(file)


def _whole_write(file):
    write_some, set_blocking = io.FileIO.write, os.set_blocking

    def write(content):
        written = write_some(file, content) or 0
        whole = memoryview(content)
        while written < whole.nbytes:
            set_blocking(file.fileno(), True)  # Whoever shares the pipe may have changed that.
            written += write_some(file, whole.cast("B")[written:]) or 0
        return written

    return write
