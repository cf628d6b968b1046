"""A box that is one gVisor, with the runner as its first process."""

import contextlib
import socket

from nsjudge.errors import SandboxError
from nsjudge.sandbox.guests.box import Guest, GuestBox, Site
from nsjudge.sandbox.guests.connection import GuestConnection
from nsjudge.sandbox.guests.monitor import Monitor
from nsjudge.sandbox.gvisor import bundle
from nsjudge.sandbox.gvisor.meters import GvisorMeters
from nsjudge.sandbox.nsjail import protocol
from nsjudge.sandbox.nsjail.protocol import Operation
from nsjudge.sandbox.spec import BoxSpec, RunLimits

# gVisor copies 2 MB at a time, so every fork already pays for this much of the fork server.
_COPIED_BY_A_FORK_BYTES = 6 << 20


class _Gvisor(Guest):
    name = "gvisor"

    def __init__(self, nsjail: str, spec: BoxSpec, site: Site) -> None:
        super().__init__(Monitor(nsjail, site.config, site.enclosure, socket.SOCK_SEQPACKET), site)
        self.connection = GuestConnection(self.monitor.line, self.monitor.log)
        ours, theirs = socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        self.transfers = GuestConnection(ours, lambda: "")
        place = protocol.ON_GVISOR | bundle.first_steps(spec)
        policy = site.filters.call_policy + site.filters.bpf
        # Should the monitor have ended already, `wait_ready` will say why.
        with theirs, contextlib.suppress(SandboxError):
            request = protocol.request(Operation.FILTER, policy, option=place)
            self.connection.send(request, [theirs.fileno()])


class GvisorBox(GuestBox):
    def __init__(self, nsjail: str, spec: BoxSpec, site: Site) -> None:
        guest = _Gvisor(nsjail, spec, site)
        self._memory = GvisorMeters(spec, guest)
        guest.connection.has_outgrown = self._memory.has_outgrown
        super().__init__(spec, guest, self._memory, site.filters.leaves_no_trace)

    def wait_ready(self) -> None:
        super().wait_ready()
        # gVisor's figure for the fork server includes the files that it has mapped.
        held_bytes = min(self._fork_server_bytes, self._memory.when_new.shared_bytes)
        self._fork_server_bytes = max(held_bytes - _COPIED_BY_A_FORK_BYTES, 0)

    def share_limits(self, limits: RunLimits) -> None:
        super().share_limits(limits)
        self._memory.share()

    def reset(self) -> bool:
        return not self._memory.was_exceeded and super().reset() and self._memory.has_released()
