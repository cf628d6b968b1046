"""Watches on folders. They share the box's one stream of events."""

import contextlib
import posixpath
import secrets
import time
from collections import deque

from nsjudge.errors import Conflict, InvalidInput, NotFound, Overloaded
from nsjudge.records.workspaces import WatchEvent
from nsjudge.sandbox import FileEvent
from nsjudge.workspaces.files import Files, as_text, is_real_folder
from nsjudge.workspaces.session import Session

MOST_WATCHES = 16
# The kernel limits these for a whole user.
MOST_FOLDERS = 4096
MOST_EVENTS = 10_000
_MOST_ROUNDS = 16
# One collection holds the box, so it lists only so many files and folders.
_MOST_STEPS = 20_000
_POLL_SECONDS = 0.05


class Watch:
    """`is_lost` says that events are missing: there were too many, or too many folders."""

    def __init__(self, folder: str, is_recursive: bool) -> None:
        self.folder, self.is_recursive = folder, is_recursive
        self.is_lost = False
        # Each with the absolute path of its file.
        self.events: deque[tuple[str, FileEvent]] = deque()
        # The folder that each of the box's watches stands for.
        self.folders: dict[int, str] = {}


class Watches:
    """Its state is guarded by the session's lock."""

    def __init__(self, session: Session, files: Files) -> None:
        self._session, self._files = session, files
        self._all: set[Watch] = set()
        self._by_id: dict[str, Watch] = {}
        self._steps = 0

    def add(self, folder: str, *, is_recursive: bool) -> Watch:
        """Starts a watch. It is lost from the start if the box cannot watch all of the folder."""
        watch = Watch(folder, is_recursive)
        with self._session.held():
            self.collect()  # What has happened so far is not its business.
            self._all.add(watch)
            self._enter(watch, folder)
        return watch

    def _enter(self, watch: Watch, top: str, cause: FileEvent | None = None) -> None:
        """In a folder that was just made, files may have come before the watch did."""
        waiting = [top]
        while waiting and not watch.is_lost:
            folder = waiting.pop()
            try:
                with self._session.held() as box:
                    watch.folders[box.files.watch(folder)] = folder
                entries = self._files.entries(folder) if watch.is_recursive else []
            except (FileNotFoundError, NotADirectoryError, PermissionError, InvalidInput):
                continue
            except OSError:
                watch.is_lost = True
                return
            self._steps += 10 + len(entries) // 4
            is_slow = cause is not None and self._steps > _MOST_STEPS
            watch.is_lost = is_slow or len(watch.folders) > MOST_FOLDERS
            waiting += [entry.path for entry in entries if is_real_folder(entry)]
            for entry in entries if cause and cause.kind == "made" else ():
                self._note(watch, entry.path, FileEvent(0, "", "made", is_real_folder(entry)))
                if entry.size_bytes and not (entry.is_folder or entry.link_target):
                    self._note(watch, entry.path, FileEvent(0, "", "written", False))

    def _leave(self, watch: Watch, top: str) -> None:
        for number, folder in list(watch.folders.items()):
            if f"{folder}/".startswith(posixpath.join(top, "")):
                del watch.folders[number]
                if not any(number in other.folders for other in self._all):
                    with contextlib.suppress(OSError), self._session.held() as box:
                        box.files.unwatch(number)

    def remove(self, watch: Watch) -> None:
        with self._session.held():
            self._all.discard(watch)
            self._leave(watch, "/")

    def collect(self) -> None:
        """Hands the box's events to the watches that they are for."""
        with self._session.held() as box:
            self._steps = 0
            for _ in range(_MOST_ROUNDS):
                if not (self._all and (events := box.files.events())):
                    return
                for event in events:
                    for watch in self._all:
                        self._take(watch, event)
            for watch in self._all:  # Something writes faster than we read.
                watch.is_lost = True

    def _take(self, watch: Watch, event: FileEvent) -> None:
        watch.is_lost |= event.kind == "lost"
        if event.kind == "ended":
            watch.folders.pop(event.watch, None)
        if watch.is_lost or not event.name or event.watch not in watch.folders:
            return
        path = posixpath.join(watch.folders[event.watch], event.name)
        self._note(watch, path, event)
        if not (event.is_folder and watch.is_recursive):
            return
        self._steps += 1 + len(watch.folders) // 100
        if event.kind == "left":
            self._leave(watch, path)
        # New permissions may open a folder that could not be watched.
        elif event.kind in ("made", "came") or (
            event.kind == "attributes" and path not in watch.folders.values()
        ):
            self._enter(watch, path, event)
        watch.is_lost |= self._steps > _MOST_STEPS

    def _note(self, watch: Watch, path: str, event: FileEvent) -> None:
        watch.is_lost |= len(watch.events) >= MOST_EVENTS
        if not watch.is_lost:
            watch.events.append((path, event))

    # Those that callers make

    def open(self, path: str, *, is_recursive: bool) -> str:
        """Starts a caller's watch, and returns its id."""
        if not self._files.status(path).is_folder:
            raise InvalidInput.at(
                "path", f"{self._files.named(path)} is not a folder", "not_a_folder"
            )
        with self._session.held():
            if len(self._by_id) >= MOST_WATCHES:
                raise Overloaded(
                    f"a workspace has at most {MOST_WATCHES} watches", "too_many_watches"
                )
            watch = self.add(self._files.absolute(path), is_recursive=is_recursive)
            if watch.is_lost or not watch.folders:
                self.remove(watch)
                cause = f"workspace_loopback is off, or it has over {MOST_FOLDERS} folders"
                raise Conflict(
                    f"{self._files.named(path)} cannot be watched: {cause}", "cannot_watch"
                )
            self._by_id[watch_id := secrets.token_hex(8)] = watch
        return watch_id

    def _find(self, watch_id: str) -> Watch:
        if (watch := self._by_id.get(watch_id)) is None:
            raise NotFound("there is no such watch", "watch_not_found")
        return watch

    def take(self, watch_id: str, wait_seconds: float) -> list[WatchEvent]:
        """Returns the events since the last time, and waits that long for the first."""
        deadline = time.monotonic() + wait_seconds
        while True:
            with self._session.held():
                watch = self._find(watch_id)
                self.collect()
                taken, watch.events = watch.events, deque()
            if not taken and watch.is_lost:
                self.close(watch_id)
                raise Conflict(f"the watch fell over {MOST_EVENTS} events behind", "watch_lost")
            if taken or time.monotonic() >= deadline:
                return [
                    WatchEvent(as_text(posixpath.relpath(path, watch.folder)), event.kind)
                    for path, event in taken
                    if event.kind != "closed" and event.kind != "lost" and event.kind != "ended"
                ]
            time.sleep(_POLL_SECONDS)

    def close(self, watch_id: str) -> None:
        """Ends a caller's watch."""
        with self._session.held():
            self.remove(self._find(watch_id))
            del self._by_id[watch_id]
