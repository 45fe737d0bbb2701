"""The dispatcher's actors, one to a slot. Ray decides where they go, and says when one is lost."""

import pickle
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, Literal

from swarm.config import Needs, Slots
from swarm.dispatcher.cluster import link
from swarm.dispatcher.cluster.messages import Luggage
from swarm.dispatcher.cluster.relay import Relay
from swarm.dispatcher.tasks import Halt
from swarm.errors import SwarmError
from swarm.text import duration
from swarm.workers.process import Handle

Kind = Literal["work", "check"]

GIGABYTE = 2**30
LINGER = 5  # seconds for which an idle actor is kept for the next job, before the cluster gets its resources back
GLANCE = 0.1


class Lost(Exception):
    """The slot is gone, and whatever it was doing with it."""


def demand(needs: Needs) -> dict[str, Any]:
    return {"num_cpus": needs.cpu, "memory": int(needs.memory * GIGABYTE), "label_selector": needs.labels}


def wish(needs: Needs) -> str:
    return ", ".join([f"{needs.cpu:g} CPU", f"{needs.memory:g} GB", *map("=".join, needs.labels.items())])


def no_room(kind: Kind, needs: Needs, waited: float) -> tuple[str, str]:
    return (
        f"For {duration(waited)}, the cluster had no room for a {kind} slot ({wish(needs)}).",
        f"Add a node, or ask for less under [slots.{kind}] in swarm.toml. Then `swarm run`.",
    )


class Seat:
    def __init__(self, ray: Any, actor: Any) -> None:
        self._ray = ray
        self._actor = actor
        self._placed = actor.node.remote()
        self.node = ""  # known once it is placed
        self.retirement: threading.Timer | None = None

    def is_placed(self) -> bool:
        if self._ray.wait([self._placed], timeout=GLANCE)[0]:
            self.node = self._get(self._placed)
        return bool(self.node)

    def ask(self, request: str, *arguments: object) -> Any:
        """Calls a method of its `Runner`. Ray moves large messages through its object store."""
        reply = self._get(self._actor.pass_on.remote(pickle.dumps((request, arguments))))
        if not reply:
            raise Lost("its runner died")
        answer = pickle.loads(reply)
        if isinstance(answer, SwarmError):
            raise self.blame(answer)
        return answer

    def blame(self, error: SwarmError) -> SwarmError:
        return (Halt if isinstance(error, Halt) else SwarmError)(f"node {self.node}: {error.message}", error.hint)

    def _get(self, reference: Any) -> Any:
        try:
            return self._ray.get(reference)
        except (self._ray.exceptions.RayError, ConnectionError) as error:
            raise Lost(link.cause_of(error)) from None

    def end(self) -> None:
        with suppress(ConnectionError):
            self._ray.kill(self._actor)


class Seats:
    def __init__(self, address: str, slots: Slots, luggage: Luggage) -> None:
        self._address = address
        self._slots = slots
        self._luggage = luggage
        self._lock = threading.Lock()
        self._idle: dict[Kind, list[Seat]] = {"work": [], "check": []}
        self._busy: Counter[Kind] = Counter()
        self._waiting: Counter[Kind] = Counter()
        self._actor_class: Any = None

    @contextmanager
    def take(self, kind: Kind, handle: Handle, node: str = "") -> Iterator[Seat | None]:
        """A slot, on that node if one is idle there. None if the handle is stopped before there is room."""
        seat = None if handle.stopped else self._idle_one(kind, node) or self._new_one(kind, handle)
        if seat is None:
            yield None
            return
        try:
            with self._counted(self._busy, kind):
                yield seat
        except BaseException:
            seat.end()
            self._retire(lambda idle: idle.node == seat.node)  # they have most likely gone the same way
            raise
        self._put_back(kind, seat)

    @contextmanager
    def _counted(self, counter: Counter[Kind], kind: Kind) -> Iterator[None]:
        with self._lock:
            counter[kind] += 1
        try:
            yield
        finally:
            with self._lock:
                counter[kind] -= 1

    def _idle_one(self, kind: Kind, node: str = "") -> Seat | None:
        with self._lock:
            idle = self._idle[kind]
            seat = next((seat for seat in idle if seat.node == node), idle[-1] if idle else None)
            if seat:
                idle.remove(seat)
                assert seat.retirement
                seat.retirement.cancel()
            return seat

    def _new_one(self, kind: Kind, handle: Handle) -> Seat | None:
        ray, needs = link.connect(self._address), getattr(self._slots, kind)
        with self._lock:
            self._actor_class = self._actor_class or ray.remote(Relay)
            seat = Seat(ray, self._actor_class.options(**demand(needs)).remote())
        since = time.monotonic()
        try:
            with self._counted(self._waiting, kind):
                while not seat.is_placed():
                    if (other := self._idle_one(kind)) or handle.stopped:
                        seat.end()
                        return other
                    since = time.monotonic() if self._busy.total() else since  # room comes when those jobs end
                    if time.monotonic() - since > self._slots.wait:
                        raise Halt(*no_room(kind, needs, self._slots.wait))
            seat.ask("open", self._luggage)
        except BaseException:
            seat.end()
            raise
        return seat

    def _put_back(self, kind: Kind, seat: Seat) -> None:
        with self._lock:
            # On a full cluster, agents that passed their slots on to each other would keep anything from landing.
            if kind == "work" and self._waiting["check"] and not self._busy["check"]:
                seat.end()
                return
            self._idle[kind].append(seat)
            seat.retirement = threading.Timer(LINGER, self._retire, (lambda idle: idle is seat,))
            seat.retirement.daemon = True
            seat.retirement.start()

    def _retire(self, chosen: Callable[[Seat], bool]) -> None:
        with self._lock:
            for idle in self._idle.values():
                for seat in list(filter(chosen, idle)):
                    idle.remove(seat)
                    seat.end()

    def close(self) -> None:
        self._retire(lambda idle: True)
