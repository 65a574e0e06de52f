"""PyTorch's profiler. PyTorch is optional, so it is imported only once the user's code has."""

import importlib
import json
import os
import socket
import warnings
from collections.abc import Callable
from contextlib import AbstractContextManager
from datetime import timedelta
from types import ModuleType
from typing import Any

from ....sql.engine.errors import OpledgerError
from ..environment import describe_software
from . import torch_patches
from .tracers import Job, Listener, Tracer, log

_CONNECT_TIMEOUT = timedelta(seconds=10)


class TorchTracer(Tracer):
    _profile: Any = None

    def start(self) -> None:
        torch = _torch()
        if torch.autograd._profiler_enabled():  # noqa: SLF001
            raise OpledgerError("The profiler could not start: PyTorch's is already running.")
        self._profile = torch.profiler.profile(
            record_shapes=True,
            with_stack=self.python_tracer,
            profile_memory=torch.cuda.is_available(),
        )
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".*clears events at the end of each cycle")
            self._profile.start()
        rank, size = _rank_and_size()
        if size > 1:  # which PyTorch notes only if the process group already exists
            place = json.dumps({"rank": rank, "world_size": size})
            self._profile.add_metadata_json("distributedInfo", place)

    def stop(self) -> None:
        try:
            self._profile.stop()
            self._profile.export_chrome_trace(f"{self.folder}/{socket.gethostname()}.pt.trace.json")
        except Exception as error:
            log.warning("The profiler could not write its capture to %s: %s", self.folder, error)
        self._profile = None

    def wait_for_devices(self) -> None:
        if _torch().cuda.is_initialized():
            _torch().cuda.synchronize()

    def step(self, number: int) -> AbstractContextManager[object]:
        name = f"ProfilerStep#{number}"
        mark: AbstractContextManager[object] = _torch().profiler.record_function(name)
        return mark

    def facts(self) -> dict[str, object]:
        return describe_software("torch")

    def job(self) -> Job | None:
        rank, size = _rank_and_size()
        return Job(rank, size, _agree) if size > 1 else None

    def listen(self, module: ModuleType, listener: Listener) -> None:
        torch_patches.before_first_tensor(module, lambda: listener.work_begins("torch"))
        torch_patches.wrap_profiler(module, listener.wrap_profiler_call, listener.saved)
        self._main_thread = torch_patches.MainThread()

    def call_soon(self, action: Callable[[], None]) -> None:
        self._main_thread.call_soon(action)


def _torch() -> Any:
    try:
        return importlib.import_module("torch")
    except ModuleNotFoundError as error:
        raise OpledgerError("PyTorch is not installed in this environment.") from error


def _has_process_group() -> bool:
    return bool(_torch().distributed.is_available() and _torch().distributed.is_initialized())


def _rank_and_size() -> tuple[int, int]:
    """This process's rank, and its job's size."""
    if _has_process_group():
        return _torch().distributed.get_rank(), _torch().distributed.get_world_size()
    if os.environ.get("TORCHELASTIC_USE_AGENT_STORE") == "True":
        return int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"])
    return 0, 1


def _agree(key: str, proposal: str) -> str:
    """Through torchrun's store, which is there before the process group is, or else the group's."""
    distributed = _torch().distributed
    if os.environ.get("TORCHELASTIC_USE_AGENT_STORE") == "True":
        address = os.environ["MASTER_ADDR"], int(os.environ["MASTER_PORT"])
        store = distributed.TCPStore(*address, is_master=False, timeout=_CONNECT_TIMEOUT)
        key += f"/{os.environ.get('TORCHELASTIC_RESTART_COUNT')}"
    else:
        store = distributed.distributed_c10d._get_default_store()  # noqa: SLF001
    return str(store.compare_set(key, "", proposal).decode())
