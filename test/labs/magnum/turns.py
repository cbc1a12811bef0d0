"""Has Magnum's changes and its status passes take turns, unless a test asks for an overlap.

Magnum lets them overlap. A pass that began before a change then records the cluster as
complete, and since only clusters in progress get a pass, the changed group is left as it is.
"""

import contextlib
import functools
from collections.abc import Callable
from pathlib import Path
from types import SimpleNamespace

from eventlet import semaphore
from heatclient.v1.stacks import Stack
from magnum.conductor.handlers import cluster_conductor, nodegroup_conductor
from magnum.drivers.heat.driver import HeatPoller, NodeGroupStatus
from magnum.service import periodic
from oslo_service import loopingcall

turn = semaphore.Semaphore()


class AwaitedJob(loopingcall.FixedIntervalLoopingCall):
    """Keeps a pass's job within the pass, where Magnum would leave it running."""

    def start(self, interval: float, stop_on_exception: bool) -> None:
        with contextlib.suppress(Exception):  # the job has logged it, and the other clusters go on
            super().start(interval, stop_on_exception=stop_on_exception).wait()


def install(overlap: Path) -> None:
    """Has the next pass remove the file overlap and await a change, at the point that the file names."""
    paused = semaphore.Semaphore(0)
    record_group = HeatPoller._sync_cluster_and_template_status
    record_cluster = HeatPoller.aggregate_nodegroup_statuses

    def pause_if_asked(point: str) -> None:
        if overlap.exists() and overlap.read_text().strip() == point:
            overlap.unlink()
            turn.release()
            paused.acquire()
            turn.acquire()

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

    def record_group_late(poller: HeatPoller, stack: Stack) -> None:
        pause_if_asked(f"group {poller.nodegroup.name}")
        record_group(poller, stack)

    def record_cluster_late(poller: HeatPoller, groups: list[NodeGroupStatus]) -> None:
        if not any(group.status.endswith("_IN_PROGRESS") for group in groups):
            pause_if_asked(f"cluster {poller.cluster.name}")
        record_cluster(poller, groups)

    for handler in (cluster_conductor.Handler, nodegroup_conductor.Handler):
        for name in dir(handler):
            if name.startswith(("cluster_", "nodegroup_")):
                setattr(handler, name, in_turn(getattr(handler, name)))
    HeatPoller._sync_cluster_and_template_status = record_group_late
    HeatPoller.aggregate_nodegroup_statuses = record_cluster_late
    periodic.loopingcall = SimpleNamespace(
        FixedIntervalLoopingCall=AwaitedJob, LoopingCallDone=loopingcall.LoopingCallDone
    )
