"""The hosts that an operator lets the service reach, and the check of where a name leads."""

import ipaddress
import socket
from collections.abc import Iterable

from nsjudge.errors import Forbidden, InvalidInput

Address = ipaddress.IPv4Address | ipaddress.IPv6Address


def _address(text: str) -> Address | None:
    try:
        address = ipaddress.ip_address(text.partition("%")[0])
    except ValueError:
        return None
    return getattr(address, "ipv4_mapped", None) or address


class ListedHosts:
    """Names, *.names, and addresses or networks, from the setting that is called `setting`."""

    def __init__(self, entries: Iterable[str], setting: str) -> None:
        self._setting = setting
        self._names: list[str] = []
        self._networks: list[ipaddress.IPv4Network | ipaddress.IPv6Network] = []
        for entry in map(str.lower, entries):
            try:
                self._networks.append(ipaddress.ip_network(entry))
            except ValueError:
                if "/" in entry or ":" in entry:
                    problem = f"{setting}: {entry!r} is not a name, an address or a network"
                    raise InvalidInput(problem, "invalid_settings") from None
                self._names.append(entry)

    def has(self, host: str) -> bool:
        """True if this name or address, in lower case, is listed."""
        if address := _address(host):
            return any(address in network for network in self._networks)
        return any(host == n or (n.startswith("*.") and host.endswith(n[1:])) for n in self._names)

    def resolve(self, host: str) -> list[Address]:
        """Looks a host up. Raises Forbidden if it has a private address that is not listed too."""
        found = socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)
        addresses = list(dict.fromkeys(filter(None, (_address(str(each[4][0])) for each in found))))
        for address in addresses:
            is_public = address.is_global and not address.is_multicast
            is_own = host == "localhost" and address.is_loopback
            if not (is_public or is_own or self.has(str(address))):
                raise Forbidden(f"{host} has a private address, which is not in {self._setting}")
        return addresses
