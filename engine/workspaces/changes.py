"""Finds out which files a call has made, changed and deleted."""

import contextlib
import itertools
import os
import time
from collections.abc import Iterable

from nsjudge.errors import InvalidInput, TooLarge
from nsjudge.records.workspaces import MAX_PATH_BYTES, MAX_PATH_PARTS
from nsjudge.sandbox import FileStatus
from nsjudge.workspaces.files import Files, is_real_folder
from nsjudge.workspaces.watches import Watch, Watches

MOST_TRACKED = 100_000
# Fewer files are quicker to list than to watch, and the kernel has few watchers for a user.
_WATCH_FROM = 250
_MOST_SINGLE_LOOKS = 500
_CLOCK_REALTIME_COARSE = 5
_LONGEST_TICK_SECONDS = 0.02


class Changes:
    """Remembers the files below a folder. With `watches`, it looks only where something happened."""

    def __init__(self, files: Files, folder: str, watches: Watches | None = None) -> None:
        # By their absolute paths, without links.
        self.known: dict[str, FileStatus] = {}
        self._files, self._folder, self._watches = files, folder, watches
        self._watch: Watch | None = None
        self._must_list = False
        self._newest_ns = 0

    def begin(self) -> None:
        """Takes the files as they are now as the ones to compare with."""
        self.take()
        # A change within the same tick of the kernel's clock would not show in a file's time.
        deadline = time.monotonic() + _LONGEST_TICK_SECONDS
        while (
            time.clock_gettime_ns(_CLOCK_REALTIME_COARSE) == self._newest_ns
            and time.monotonic() < deadline
        ):
            time.sleep(0.0005)

    def take(self) -> tuple[list[FileStatus], list[FileStatus]]:
        """Returns what is new or different since the last time, and what has gone."""
        if (touched := self._touched()) is None:
            old, new = dict(self.known), self._below(self._folder)
        else:
            old, new = self._around(touched)
        for path in old.keys() - new.keys():
            del self.known[path]
        self.known |= new
        self._newest_ns = max(
            [self._newest_ns, *(s.changed_ns for s in new.values() if not s.is_folder)]
        )
        made = [status for path, status in new.items() if _differs(old.get(path), status)]
        gone = [
            s for path, s in old.items() if path not in new or new[path].is_folder != s.is_folder
        ]
        if self._watches and self._watch is None and len(self.known) > _WATCH_FROM:
            self._start_watch(self._watches)
        return sorted(made), sorted(gone)

    def _start_watch(self, watches: Watches) -> None:
        self._watch = watches.add(self._folder, is_recursive=True)
        if self._watch.is_lost:  # It cannot be watched here, so every look lists it all.
            watches.remove(self._watch)
            self._watch = self._watches = None
        # Something may have changed between the listing and the watch.
        self._must_list = True

    def _touched(self) -> dict[str, bool] | None:
        """The paths that events name, each with whether it was a folder. None if all must be listed."""
        if not (self._watches and self._watch):
            return None
        self._watches.collect()
        events, must_list, self._must_list = self._watch.events, self._must_list, False
        if self._watch.is_lost or not self._watch.folders:
            self._watches.remove(self._watch)
            self._watch = None
            return None
        touched: dict[str, bool] = {}
        while events:
            path, event = events.popleft()
            touched[path] = touched.get(path) or event.is_folder
        return None if must_list or len(touched) > _MOST_SINGLE_LOOKS else touched

    def _around(
        self, touched: dict[str, bool]
    ) -> tuple[dict[str, FileStatus], dict[str, FileStatus]]:
        """What was known at these paths and below them, and what is there now."""
        old = {path: self.known[path] for path in touched if path in self.known}
        if folders := tuple(f"{path}/" for path, is_folder in touched.items() if is_folder):
            old |= {path: status for path, status in self.known.items() if path.startswith(folders)}
        new: dict[str, FileStatus] = {}
        for path in sorted(touched):
            with contextlib.suppress(InvalidInput):
                if path not in new:
                    status = self._files.status(path, follow=False)
                    new |= _kept([status]) | (self._below(path) if is_real_folder(status) else {})
        return old, new

    def _below(self, folder: str) -> dict[str, FileStatus]:
        entries = self._files.walk(folder, MAX_PATH_PARTS, is_strict=False)
        found: dict[str, FileStatus] = {}
        with contextlib.suppress(TooLarge):
            for entry in itertools.islice(entries, MOST_TRACKED):
                found |= _kept([entry])
        return found


def _kept(entries: Iterable[FileStatus]) -> dict[str, FileStatus]:
    return {
        entry.path: entry
        for entry in entries
        if entry.link_target is None and len(os.fsencode(entry.path)) <= MAX_PATH_BYTES
    }


def _differs(old: FileStatus | None, new: FileStatus) -> bool:
    """A folder's size and times do not count."""
    return old is None or (
        old.inode != new.inode if old.is_folder and new.is_folder else old != new
    )
