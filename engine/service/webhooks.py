"""Where a callback may go, and how it is signed and sent."""

import base64
import binascii
import contextlib
import email.utils
import hmac
import ssl
import time
from functools import cached_property
from typing import NamedTuple

import httpx

from nsjudge.errors import Forbidden, InvalidInput
from nsjudge.hosts import Address, ListedHosts
from nsjudge.settings import Settings

_TIMEOUT_SECONDS = 10
_SHORTEST_SECRET_BYTES = 24


class Message(NamedTuple):
    method: str
    body: bytes


class Undeliverable(Exception):
    """`retry_seconds` is how long the receiver asks to be left alone, or None if for ever."""

    def __init__(self, message: str, retry_seconds: float | None = 0) -> None:
        super().__init__(message)
        self.retry_seconds = retry_seconds


def _retry_seconds(response: httpx.Response) -> float | None:
    if response.status_code == httpx.codes.GONE:
        return None
    asked = response.headers.get("Retry-After", "")[:50]
    with contextlib.suppress(ValueError, OverflowError):
        if asked.isdecimal():
            return int(asked)
        return email.utils.parsedate_to_datetime(asked).timestamp() - time.time()
    return 0


class Destinations:
    """`callback_hosts` holds names, *.names, and addresses or networks.

    A name may lead only to public addresses, or to those that are listed too.
    """

    def __init__(self, settings: Settings) -> None:
        self._hosts = ListedHosts(settings.callback_hosts, "callback_hosts")
        self._secret = _secret(settings.callback_secret) if settings.callback_hosts else b""

    def check(self, url: str) -> httpx.URL:
        """Parses a callback URL, and refuses it unless callback_hosts lists its host."""
        try:
            parsed = httpx.URL(url)
            host = parsed.raw_host.decode().lower()
        except (httpx.InvalidURL, UnicodeError, ValueError):
            raise _refused("is not a valid URL") from None
        if not self._secret:
            raise _refused("callbacks are off until the operator lists callback_hosts")
        if (
            parsed.scheme not in ("http", "https")
            or parsed.userinfo
            or not 0 < (parsed.port or 80) < 65536
        ):
            raise _refused("must be an http or https URL, without a user name")
        if not self._hosts.has(host):
            raise _refused(f"{host[:100]} is not in the server's callback_hosts")
        return parsed

    def resolve(self, url: httpx.URL) -> list[Address]:
        """Looks up the URL's host. Raises Undeliverable if it has a private address that is not listed."""
        try:
            return self._hosts.resolve(url.raw_host.decode())
        except Forbidden as error:
            raise Undeliverable(error.message) from None

    @cached_property
    def _tls(self) -> ssl.SSLContext:
        return httpx.create_ssl_context()

    def headers(self, message_id: str, body: bytes) -> dict[str, str]:
        """Returns the headers that sign a message, by the Standard Webhooks specification."""
        moment = str(int(time.time()))
        signature = hmac.digest(self._secret, f"{message_id}.{moment}.".encode() + body, "sha256")
        return {
            "Content-Type": "application/json",
            "webhook-id": message_id,
            "webhook-timestamp": moment,
            "webhook-signature": f"v1,{base64.b64encode(signature).decode()}",
        }

    def send(self, url: str, message_id: str, message: Message) -> None:
        """Connects to the very address that was checked, and follows no redirect."""
        try:
            target = self.check(url)
            addresses = self.resolve(target)
            headers = self.headers(message_id, message.body) | {"Host": target.netloc.decode()}
            for address in addresses:
                try:
                    response = self._request(target, address, message, headers)
                    break
                except (httpx.ConnectError, httpx.ConnectTimeout):
                    if address == addresses[-1]:
                        raise
        except (InvalidInput, OSError, UnicodeError, httpx.HTTPError) as error:
            raise Undeliverable(f"{type(error).__name__}: {error}"[:200]) from None
        if not response.is_success:
            answer = f"the receiver answered {response.status_code}"
            raise Undeliverable(answer, _retry_seconds(response))

    def _request(
        self, target: httpx.URL, address: Address, message: Message, headers: dict[str, str]
    ) -> httpx.Response:
        with (
            httpx.Client(verify=self._tls, trust_env=False, timeout=_TIMEOUT_SECONDS) as client,
            client.stream(
                message.method,
                target.copy_with(host=str(address)),
                content=message.body,
                headers=headers,
                extensions={"sni_hostname": target.raw_host.decode()},
            ) as response,
        ):
            return response


def _refused(problem: str) -> InvalidInput:
    return InvalidInput.at("callback_url", problem, "callback_not_allowed")


def _bad_setting(message: str) -> InvalidInput:
    return InvalidInput(message, "invalid_settings")


def _secret(text: str | None) -> bytes:
    try:
        secret = base64.b64decode((text or "").removeprefix("whsec_"), validate=True)
    except (binascii.Error, ValueError):
        secret = b""
    if len(secret) < _SHORTEST_SECRET_BYTES:
        raise _bad_setting(
            "callback_hosts needs a callback_secret of at least 24 bytes in base64; "
            'make one with: echo "whsec_$(openssl rand -base64 32)"'
        )
    return secret
