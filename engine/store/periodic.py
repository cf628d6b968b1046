"""Background chores that must outlive an outage, and a fault of their own."""

import threading
import time
from collections.abc import Callable

from nsjudge.logs import log
from nsjudge.store.database import OUTAGE


def every(seconds: float, chore: Callable[[], object], name: str) -> None:
    def loop() -> None:
        trouble = None
        while True:
            try:
                chore()
                trouble = None
            except Exception as error:
                # Once for each spell of trouble, not once for each try.
                if trouble is not type(error):
                    is_expected = isinstance(error, (*OUTAGE, OSError))
                    log.warning(
                        f"{name} failed; trying again", error=str(error), exc_info=not is_expected
                    )
                trouble = type(error)
            time.sleep(seconds)

    threading.Thread(target=loop, name=name, daemon=True).start()
