"""Send a large table to each Dask worker once, where joblib would send it with every fit.

Only while joblib's Dask back end submits a task does a table pickle as a ticket. The table
itself goes in a worker plugin, which also reaches workers that start later. Every other pickle
is whole, and so is this one if joblib's code is no longer recognised.
"""

import asyncio
import inspect
import sys
import threading
import uuid
import weakref
from collections import defaultdict
from typing import Any

SMALLEST_SENT_ONCE = 2**20
_PATIENCE_SECONDS = 900

_tickets: weakref.WeakKeyDictionary[Any, dict[str, str]] = weakref.WeakKeyDictionary()
_delivered: dict[str, Any] = {}
_arrivals: defaultdict[str, threading.Event] = defaultdict(threading.Event)


def _submitting_client() -> Any:
    frame = inspect.currentframe() if "joblib._dask" in sys.modules else None
    while frame and (caller := frame.f_back):
        modules = frame.f_globals.get("__name__"), caller.f_globals.get("__name__")
        if modules == ("distributed.client", "joblib._dask") and frame.f_code.co_name == "submit":
            return frame.f_locals["self"]
        frame = caller
    return None


def _deliver(ticket: str, table: Any) -> None:
    _delivered[ticket] = table
    _arrivals[ticket].set()


def _discard(ticket: str) -> None:
    _delivered.pop(ticket, None)
    _arrivals.pop(ticket, None)


def _send(client: Any, table: Any) -> str:
    from distributed import WorkerPlugin

    class Delivery(WorkerPlugin):
        def __init__(self, name: str, table: Any) -> None:
            self.name, self.table = name, table

        def setup(self, worker: Any) -> None:
            _deliver(self.name, self.table)

        def teardown(self, worker: Any) -> None:
            _discard(self.name)

    def withdraw() -> Any:
        return client.unregister_worker_plugin(ticket) if client.status == "running" else None

    ticket = f"sentemb-table-{uuid.uuid4().hex}"
    # This is the client's event loop, which must not wait.
    client.loop.add_callback(client.register_plugin, Delivery(ticket, table))
    weakref.finalize(table, client.loop.add_callback, withdraw).atexit = False
    return ticket


def is_passing_through() -> bool:
    """Whether this is Dask's event loop, which forwards tasks but must not wait for a table."""
    try:
        return bool(asyncio.get_running_loop())
    except RuntimeError:
        return False


def redeem(ticket: str) -> Any:
    """A task may start before its table has arrived."""
    if not _arrivals[ticket].wait(_PATIENCE_SECONDS):
        raise TimeoutError("A table of word vectors has not reached this Dask worker.")
    return _delivered[ticket]


def ticket_for(table: Any) -> str | None:
    """None, unless this is a large table on its way to a Dask worker."""
    if (client := _submitting_client()) is None or table.vectors.nbytes < SMALLEST_SENT_ONCE:
        return None
    tickets = _tickets.setdefault(table, {})
    if client.id not in tickets:
        tickets[client.id] = _send(client, table)
    return tickets[client.id]
