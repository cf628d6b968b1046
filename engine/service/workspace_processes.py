"""The API's side of a workspace's processes."""

from collections.abc import Generator

from nsjudge.records.workspaces import CallInput, ProcessInfo, ProcessRequest, Terminal
from nsjudge.service.caller import Caller
from nsjudge.service.workspace_links import WorkspaceLinks
from nsjudge.store.workspaces import WorkspaceRecord
from nsjudge.workspaces import messages, requests
from nsjudge.workspaces.messages import Described, Written
from nsjudge.workspaces.streams import MAX_STDIN_MB

# The process, its output, and the process once it has ended. None says only that time has passed.
Following = Generator[ProcessInfo | Written | None, None, None]


class WorkspaceProcesses:
    def __init__(self, links: WorkspaceLinks) -> None:
        self._links = links

    def start(self, caller: Caller, record: WorkspaceRecord, asked: ProcessRequest) -> ProcessInfo:
        request = messages.Start(
            record.info.id, requests.checked_process(asked), False, caller.key_id
        )
        return self._links.ask(record, request, ProcessInfo)

    def start_and_follow(
        self, caller: Caller, record: WorkspaceRecord, asked: ProcessRequest
    ) -> Following:
        """Starts a process, and misses none of its output. It lives on if the generator is closed."""
        request = messages.Start(
            record.info.id, requests.checked_process(asked), True, caller.key_id
        )
        return self._follow(record, request)

    def follow(self, record: WorkspaceRecord, process_id: str, position: int | None) -> Following:
        """Follows a process from a place in its output, or for None from now on."""
        return self._follow(record, messages.Follow(record.info.id, process_id, position))

    def _follow(self, record: WorkspaceRecord, request: messages.Request) -> Following:
        with self._links.channel(record, request) as channel:
            yield channel.expect(Described).read(ProcessInfo)
            while True:
                yield from self._links.pauses(channel)
                if isinstance(message := channel.receive(), Described):
                    break
                if isinstance(message, Written):
                    yield message
        yield message.read(ProcessInfo)

    def all(self, record: WorkspaceRecord) -> list[ProcessInfo]:
        """Lists the running processes and the latest that have ended, oldest first."""
        return self._links.ask(record, messages.ListProcesses(record.info.id), list[ProcessInfo])

    def read(
        self, record: WorkspaceRecord, process_id: str, wait_seconds: float = 0
    ) -> ProcessInfo:
        """Returns a process with its output, once it has ended or the time is up."""
        request = messages.ReadProcess(record.info.id, process_id, wait_seconds)
        return self._links.ask(record, request, ProcessInfo)

    def feed(
        self, caller: Caller, record: WorkspaceRecord, process_id: str | None, given: CallInput
    ) -> None:
        """Gives input to a process, or for None to the running call."""
        content = requests.read_data(
            self._links.blobs_of(caller), "stdin", given.stdin, MAX_STDIN_MB << 10
        )
        self._links.tell(record, messages.Feed(record.info.id, content, given.close, process_id))

    def signal(self, record: WorkspaceRecord, process_id: str, name: str) -> None:
        self._links.tell(
            record, messages.Signal(record.info.id, process_id, requests.signal_number(name))
        )

    def resize(self, record: WorkspaceRecord, process_id: str, terminal: Terminal) -> None:
        self._links.tell(record, messages.Resize(record.info.id, process_id, terminal))
