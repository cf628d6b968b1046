"""The API's side of workspaces: checks each request, and carries it to the host that has it."""

import contextlib
import random
import time
from collections.abc import Generator, Iterable, Iterator

import msgspec

from nsjudge.errors import InvalidInput, NsjudgeError, Overloaded, Unavailable
from nsjudge.records import Blob, Data, Limits, data, rules
from nsjudge.records.workspaces import (
    CallInput,
    CallOptions,
    CallRequest,
    CallResult,
    FileInfo,
    WorkspaceInfo,
    WorkspaceRequest,
    check_path,
)
from nsjudge.service.caller import Caller
from nsjudge.service.intake import NO_CAP, Retry, identity, key_reused
from nsjudge.store import Store
from nsjudge.store.workspaces import (
    Claim,
    HostState,
    StoredWorkspace,
    lost_workspace,
    no_workspace,
)
from nsjudge.workspaces import messages
from nsjudge.workspaces.messages import Described, Done, Written
from nsjudge.workspaces.streams import MAX_STDIN_MB
from nsjudge.workspaces.switchboard import CHUNK_BYTES, Line, LineBroken, NobodyThere, Switchboard

DEFAULT_LIFE_SECONDS = 300
DEFAULT_CALL_SECONDS = 60
MAX_METADATA_BYTES = 4096
# How long a request waits for a host that is starting, or finding its way back to Redis.
_PATIENCE_SECONDS = 5
_PAUSE_SECONDS = 0.1
_FRESH_SECONDS = 1
_OF_A_PROGRAM = ("source", "environment", "flags", "include", "entry", "argv")


def _within(field: str, value: float, most: float, setting: str) -> float:
    if value > most:
        problem = f"{value!s:.30} is over the limit of {most:.12g}" + f" ({setting})" * bool(
            setting
        )
        raise InvalidInput.at(field, problem, "limit_too_large")
    return value


def _unless_lost(record: StoredWorkspace) -> StoredWorkspace:
    if record.info.status == "lost":
        raise lost_workspace(record.info.message or "")
    return record


class Desk:
    def __init__(self, store: Store) -> None:
        self._store, self._settings = store, store.settings
        self._records = store.workspaces
        self._board = Switchboard(store.database)
        self._hosts: tuple[list[HostState], float] = [], 0

    def find(self, caller: Caller, workspace_id: str) -> StoredWorkspace:
        """Another owner's workspace looks like none at all."""
        record = self._records.get(workspace_id)
        if record is None or not caller.sees(record.owner):
            raise no_workspace()
        return record

    def living(self, caller: Caller, workspace_id: str) -> StoredWorkspace:
        return _unless_lost(self.find(caller, workspace_id))

    def of(self, caller: Caller) -> list[WorkspaceInfo]:
        return self._records.of(caller.scope)

    def _check_on(self, workspace_id: str) -> None:
        """After trouble with its host, the record may tell the cause."""
        if (record := self._records.get(workspace_id)) is None:
            raise no_workspace()
        _unless_lost(record)

    @contextlib.contextmanager
    def _line(self, record: StoredWorkspace, order: messages.Order) -> Iterator[Line]:
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while True:
            try:
                line = self._board.dial(record.host, order)
                break
            except NobodyThere:
                self._check_on(order.id)
                if time.monotonic() > deadline:
                    raise
                time.sleep(_PAUSE_SECONDS)
        try:
            with line:
                yield line
        except LineBroken:
            self._check_on(order.id)
            raise

    def _tell(self, record: StoredWorkspace, order: messages.Order) -> None:
        with self._line(record, order) as line:
            line.expect(Done)

    # Their lives

    def create(
        self, caller: Caller, request: WorkspaceRequest, retry: Retry | None
    ) -> WorkspaceInfo:
        most_seconds = self._settings.max_workspace_seconds
        life_seconds = request.timeout_seconds or min(DEFAULT_LIFE_SECONDS, most_seconds)
        _within("timeout_seconds", life_seconds, most_seconds, "max_workspace_seconds")
        metadata = msgspec.json.encode(request.metadata)
        _within("metadata", len(metadata), MAX_METADATA_BYTES, "bytes")
        workspace_id, fingerprint = identity(caller, "workspace", retry)
        claim = Claim(
            id=workspace_id,
            owner=caller.owner,
            account=caller.account,
            cap=NO_CAP if caller.is_local else self._settings.max_workspaces_per_key,
            fingerprint=fingerprint,
        )
        order = messages.Create(
            claim, request.language, request.environment, metadata, life_seconds
        )
        refusal: NsjudgeError = no_workspace()
        try:
            if info := self._place(order):
                return info
        except Overloaded as error:
            refusal = error
        # A request that is repeated gets its workspace, even if that one took the last place.
        if (earlier := self._records.get(workspace_id)) is None:
            raise refusal
        if earlier.fingerprint != fingerprint:
            raise key_reused()
        return _unless_lost(earlier).info

    def _place(self, order: messages.Create) -> WorkspaceInfo | None:
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while True:
            refusals: list[NsjudgeError] = []
            for host in self._hosts_by_room():
                try:
                    with self._board.dial(host.name, order) as line:
                        answer = line.receive()
                    host.workspaces += 1
                    return answer.info if isinstance(answer, Described) else None
                except NobodyThere:
                    continue
                except LineBroken:
                    raise
                except (InvalidInput, Unavailable) as error:  # Another host may be able to.
                    if error.code == "too_many_workspaces":
                        raise
                    refusals.append(error)
            self._hosts = [], 0
            if refusals:
                raise next((e for e in refusals if isinstance(e, Overloaded)), refusals[0])
            if time.monotonic() > deadline:
                problem = "no host keeps workspaces: see `nsjudge worker` and max_workspaces"
                raise Unavailable(problem, "no_workspace_host")
            time.sleep(_PAUSE_SECONDS)

    def _hosts_by_room(self) -> list[HostState]:
        hosts, read_at = self._hosts
        if time.monotonic() - read_at > _FRESH_SECONDS or not hosts:
            hosts = self._records.hosts()
            random.shuffle(hosts)
            self._hosts = hosts, time.monotonic()
        return sorted(hosts, key=lambda host: host.workspaces - host.capacity)

    def extend(self, record: StoredWorkspace, life_seconds: float) -> WorkspaceInfo:
        most_seconds = self._settings.max_workspace_seconds
        _within("timeout_seconds", life_seconds, most_seconds, "max_workspace_seconds")
        with self._line(
            record, messages.Extend(record.info.id, life_seconds, most_seconds)
        ) as line:
            return line.expect(Described).info

    def destroy(self, record: StoredWorkspace) -> None:
        """A host that does not hear of it now will find the record gone."""
        if record.info.status != "lost":
            with contextlib.suppress(NsjudgeError):
                self._tell(record, messages.Destroy(record.info.id))
        self._records.delete(record.info.id)

    # Calls

    def order_for(
        self, caller: Caller, record: StoredWorkspace, request: CallRequest, *, streamed: bool
    ) -> messages.Execute:
        settings = self._settings
        _check_shape(request)
        most_seconds, most_mb = settings.max_wall_seconds, settings.max_output_mb
        seconds = request.timeout_seconds or min(DEFAULT_CALL_SECONDS, most_seconds)
        output_mb = request.output_mb or min(Limits().output_mb, most_mb)
        keep_kb = request.keep_output_kb
        _within("keep_output_kb", keep_kb, settings.max_result_mb << 10, "max_result_mb")
        rules.check_count("include", request.include, settings, "max_files")
        source = None
        for field in ("code", "source"):
            if (text := getattr(request, field)) is not None:
                source = self._read(caller, field, text, settings.max_source_kb, "max_source_kb")
        is_open = streamed and request.stdin is None
        return messages.Execute(
            record.info.id,
            CallOptions(**{name: getattr(request, name) for name in CallOptions.__struct_fields__}),
            source=source if request.kind == "program" else None,
            stdin=self._read(caller, "stdin", request.stdin or "", MAX_STDIN_MB << 10),
            streamed=streamed,
            timeout_seconds=_within("timeout_seconds", seconds, most_seconds, "max_wall_seconds"),
            output_mb=_within("output_mb", output_mb, most_mb, "max_output_mb"),
            interactive=is_open if request.interactive is None else request.interactive,
        )

    def _read(
        self, caller: Caller, field: str, value: Data, most_kb: int, setting: str = ""
    ) -> bytes:
        if isinstance(value, Blob):
            if self._store.blobs.missing([value.blob], caller.owner):
                raise InvalidInput.at(field, f"you have no blob {value.blob}", "unknown_blob")
            value = self._store.blobs.path(value.blob)
        if (size_kb := data.size_bytes(value) / 1024) > most_kb:
            limit = f"{most_kb} kB" + f" ({setting})" * bool(setting)
            problem = f"{size_kb:.0f} kB is over the limit of {limit}"
            raise InvalidInput.at(field, problem, "limit_too_large")
        return value.encode() if isinstance(value, str) else data.read(value)

    def execute(self, record: StoredWorkspace, order: messages.Execute) -> CallResult:
        with self._line(record, order) as line:
            return line.expect(messages.Ended).result

    def stream(
        self, record: StoredWorkspace, order: messages.Execute
    ) -> Generator[Written | CallResult | None, None, None]:
        """None comes once the call has begun, and then says only that time has passed."""
        with self._line(record, order) as line:
            line.expect(Done)
            yield None
            while True:
                if not line.wait(1):
                    yield None
                elif isinstance(message := line.receive(), Written):
                    yield message
                elif isinstance(message, messages.Ended):
                    break
        yield message.result

    def feed(self, caller: Caller, record: StoredWorkspace, given: CallInput) -> None:
        content = self._read(caller, "stdin", given.stdin, MAX_STDIN_MB << 10)
        self._tell(record, messages.Feed(record.info.id, content, given.close))

    def interrupt(self, record: StoredWorkspace) -> None:
        self._tell(record, messages.Interrupt(record.info.id))

    # Files

    def download(
        self, record: StoredWorkspace, path: str
    ) -> Generator[list[FileInfo] | FileInfo | bytes, None, None]:
        """What a folder holds; or a file's description, and then its content."""
        order = messages.Download(record.info.id, check_path(path, may_be_top=True))
        with self._line(record, order) as line:
            while not isinstance(message := line.receive(), messages.Listed | Done):
                if isinstance(message, messages.Found):
                    yield message.file
                elif isinstance(message, messages.Chunk):
                    yield message.content
        if isinstance(message, messages.Listed):
            yield message.files

    def upload(
        self, record: StoredWorkspace, path: str, chunks: Iterable[bytes], size_bytes: int | None
    ) -> FileInfo:
        order = messages.Upload(record.info.id, check_path(path), size_bytes)
        with self._line(record, order) as line:
            line.expect(Done)
            for chunk in chunks:
                for start in range(0, len(chunk), CHUNK_BYTES):
                    line.send(messages.Chunk(chunk[start : start + CHUNK_BYTES]))
            line.send(Done())
            return line.expect(messages.Found).file

    def remove(self, record: StoredWorkspace, path: str) -> None:
        self._tell(record, messages.Remove(record.info.id, check_path(path)))


def _check_shape(request: CallRequest) -> None:
    if sum(each is not None for each in (request.code, request.command, request.language)) != 1:
        raise InvalidInput("a call has one of `code`, `command`, and `language` with `source`")
    if request.command == []:
        raise InvalidInput.at("command", "must not be empty")
    for field in ("command", "argv", "flags"):
        size_bytes = sum(len(word.encode()) + 1 for word in getattr(request, field) or ())
        _within(field, size_bytes, rules.MAX_ARGUMENTS_BYTES, "bytes")
    if request.language is None:
        for field in _OF_A_PROGRAM:
            if getattr(request, field) not in (None, []):
                raise InvalidInput.at(field, "belongs to a call with `language`")
        return
    if request.source is None and not request.include:
        raise InvalidInput.at("source", "is required, unless `include` names the program's files")
    rules.check_file_names(request.include, "include")
    if request.entry is not None:
        rules.check_file_name(request.entry, "entry")
        if request.source is None and request.entry not in request.include:
            raise InvalidInput.at("entry", f"{request.entry!r} is not in `include`")
