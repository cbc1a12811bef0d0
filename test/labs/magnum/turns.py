"""Has Magnum's changes and its status passes take turns, unless a test asks for an overlap.

Magnum lets them overlap. A pass that began before a change then records the cluster as
complete, and since only clusters in progress get a pass, the changed group is left as it is.
"""

import functools
from collections.abc import Callable
from pathlib import Path
from types import SimpleNamespace

from eventlet import semaphore
from magnum.conductor.handlers import cluster_conductor, nodegroup_conductor
from magnum.drivers.heat.driver import HeatPoller, NodeGroupStatus
from magnum.service import periodic
from oslo_service import loopingcall

turn = semaphore.Semaphore()


class AwaitedJob(loopingcall.FixedIntervalLoopingCall):
    """Keeps a pass's job within the pass, where Magnum would leave it running."""

    def start(self, interval: float, stop_on_exception: bool) -> None:
        super().start(interval, stop_on_exception=stop_on_exception).wait()


def install(overlap: Path) -> None:
    """While overlap exists, the next pass to find its groups at rest removes it and awaits a change."""
    paused = semaphore.Semaphore(0)
    aggregate = HeatPoller.aggregate_nodegroup_statuses

    def in_turn(change: Callable[..., object]) -> Callable[..., object]:
        @functools.wraps(change)
        def wrapper(*args: object, **kwargs: object) -> object:
            with turn:
                try:
                    return change(*args, **kwargs)
                finally:
                    if paused.balance < 0:
                        paused.release()

        return wrapper

    def aggregate_late(poller: HeatPoller, groups: list[NodeGroupStatus]) -> None:
        if overlap.exists() and not any(group.status.endswith("_IN_PROGRESS") for group in groups):
            overlap.unlink()
            turn.release()
            paused.acquire()
            turn.acquire()
        aggregate(poller, groups)

    for handler in (cluster_conductor.Handler, nodegroup_conductor.Handler):
        for name in dir(handler):
            if name.startswith(("cluster_", "nodegroup_")):
                setattr(handler, name, in_turn(getattr(handler, name)))
    HeatPoller.aggregate_nodegroup_statuses = aggregate_late
    periodic.loopingcall = SimpleNamespace(
        FixedIntervalLoopingCall=AwaitedJob, LoopingCallDone=loopingcall.LoopingCallDone
    )
