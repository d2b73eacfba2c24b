"""Send messages in the background, so that a command waits for a service only once, as it exits."""

import atexit
import logging
import sys
import time
from collections.abc import Mapping
from contextlib import suppress
from inspect import signature
from threading import Lock, Thread
from typing import TYPE_CHECKING, Any

from kata import warn
from kata_plugins.notify.messages import Message

if TYPE_CHECKING:
    from apprise import Apprise

_SECONDS_AT_EXIT = 4


class _Recipient:
    """This sends one address its messages in order, without delaying those of another address."""

    def __init__(self, name: str, service: "Apprise") -> None:
        self.name = name
        self.has_failed = False
        self._service = service
        self._newest: Thread | None = None

    def post(self, message: Message) -> None:
        self._newest = Thread(target=self._deliver, args=[message, self._newest], daemon=True)
        self._newest.start()

    def finish(self, deadline: float) -> None:
        if self._newest:
            self._newest.join(max(0, deadline - time.monotonic()))
            self.has_failed |= self._newest.is_alive()

    def _deliver(self, message: Message, previous: Thread | None) -> None:
        if previous:
            previous.join()
        is_sent = False
        with suppress(Exception):  # Its text may quote the address.
            is_sent = bool(self._service.notify(title=message.title, body=message.body, body_format="text"))
        if not is_sent:
            self.has_failed = True


#: By address. None for one that can't be used.
_recipients: dict[str, _Recipient | None] = {}
_lock = Lock()


def send(message: Message, addresses: Mapping[str, str]) -> None:
    """Send a message to each address. `addresses` gives each a name for warnings, since it may hold a secret."""
    with _lock:
        for failure in _take_failures():
            warn(failure)
        for address, name in addresses.items():
            if address not in _recipients:
                _recipients[address] = _recipient_at(address, name)
            if recipient := _recipients[address]:
                recipient.post(message)


def _recipient_at(address: str, name: str) -> _Recipient | None:
    try:
        from apprise import Apprise, AppriseAsset
    except ImportError:
        hint = 'Run `pip install "/path/to/kata[notify]"` or `pip install "kata-engine[notify] @ git+URL"`.'
        warn(f"No notification was sent, as the notify extra is not installed. {hint}")
        return None
    logging.getLogger("apprise").propagate = False  # Its log quotes addresses.
    # Its async mode, and the time limit of newer versions, use threads that Python would wait for at exit.
    no_limit: dict[str, Any] = {"service_timeout": 0} if "service_timeout" in signature(AppriseAsset).parameters else {}
    service = Apprise(asset=AppriseAsset(async_mode=False, **no_limit))
    with suppress(Exception):
        if service.add(address):
            return _Recipient(name, service)
    warn(f"Apprise can't use {name}, so it gets no notification. Check its form.")
    return None


def _take_failures() -> list[str]:
    failures = []
    for recipient in filter(None, _recipients.values()):
        if recipient.has_failed:
            recipient.has_failed = False
            failures.append(f"A notification to {recipient.name} was refused or got no answer.")
    return failures


@atexit.register
def _finish() -> None:
    deadline = time.monotonic() + _SECONDS_AT_EXIT
    with suppress(KeyboardInterrupt, OSError), _lock:
        for recipient in filter(None, _recipients.values()):
            recipient.finish(deadline)
        for failure in _take_failures():
            # The command is over, so nothing is left to show a `warn`.
            sys.stderr.write(f"warning: {failure}\n")
