"""Who is asking."""

from msgspec import Struct

from nsjudge.errors import Forbidden
from nsjudge.records import Priority
from nsjudge.settings import Isolation
from nsjudge.store.api_keys import Key

# The owner of all work on a server without keys.
KEYLESS_OWNER = "local"
_NO_CAP = 2**53


class Caller(Struct, frozen=True, kw_only=True):
    owner: str
    address: str
    is_admin: bool = False
    key_id: str | None = None
    # A local caller is one user on their own machine, and has no rate and no cap.
    is_local: bool = False
    rate: str | None = None
    max_unfinished: int | None = None
    max_priority: Priority = "high"
    min_isolation: Isolation = "nsjail"

    @classmethod
    def of(cls, key: Key, address: str) -> "Caller":
        """Returns the caller who uses this key from this address."""
        return cls(
            owner=key.owner,
            address=address,
            is_admin=key.role == "admin",
            key_id=key.id,
            rate=key.rate,
            max_unfinished=key.max_unfinished,
            max_priority=key.max_priority,
            min_isolation=key.min_isolation,
        )

    @property
    def scope(self) -> str | None:
        """The owner whose work the caller sees, or None for everyone's."""
        return None if self.is_admin else self.owner

    @property
    def account(self) -> str:
        """The key or the address by which the caller's rate and caps are counted."""
        return f"key:{self.key_id}" if self.key_id else f"address:{self.address}"

    def cap(self, usual: int) -> int:
        """Returns the cap that applies to this caller: `usual`, or none for a local one."""
        return _NO_CAP if self.is_local else usual

    def sees(self, owner: str) -> bool:
        """Returns True if the caller may see this owner's work."""
        return self.is_admin or owner == self.owner

    def require_admin(self, what: str) -> None:
        """Raises Forbidden, naming `what`, unless the caller is an admin."""
        if not self.is_admin:
            raise Forbidden(f"{what} needs a key with the admin role")
