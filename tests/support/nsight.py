"""Writes Nsight Systems exports. Times are in microseconds."""

import itertools
import sqlite3

EPOCH_NS = 1_760_000_000 * 10**9
SECRET = "TOKEN=hunter2"

_DEVICE = "start, end, deviceId, streamId, correlationId, globalPid"
TABLES = {
    "StringIds": "id INTEGER PRIMARY KEY, value",
    "META_DATA_EXPORT": "name, value",
    "CUPTI_ACTIVITY_KIND_KERNEL": f"{_DEVICE}, graphNodeId, demangledName, gridX, gridY, gridZ, "
    "blockX, blockY, blockZ, registersPerThread, staticSharedMemory, dynamicSharedMemory",
    "CUPTI_ACTIVITY_KIND_MEMCPY": f"{_DEVICE}, bytes, copyKind, srcKind, dstKind",
    "CUPTI_ACTIVITY_KIND_GRAPH_TRACE": f"{_DEVICE}, graphId",
    "CUPTI_ACTIVITY_KIND_RUNTIME": "start, end, globalTid, correlationId, nameId",
    "NVTX_EVENTS": "start, end, eventType, text, globalTid, domainId",
    "TARGET_INFO_GPU": "id, name, smCount, computeMajor, computeMinor",
    "TARGET_INFO_CUDA_DEVICE": "pid, cudaId, gpuId",
    "TARGET_INFO_SYSTEM_ENV": "name, value",
    "TARGET_INFO_SESSION_START_TIME": "utcEpochNs",
    "DIAGNOSTIC_EVENT": "text, globalPid, severity",
}
LAUNCH = (4, 1, 1, 128, 1, 1, 32, 0, 0)


def global_id(pid, thread=0):
    return 1 << 48 | pid << 24 | thread


class Export:
    def __init__(self, host="node0", after_s=0):
        self.rows = {table: [] for table in TABLES}
        self.pid, self._strings, self._links = 7, {}, {}
        self.string(SECRET)
        self.rows["META_DATA_EXPORT"] += [("EXPORT_SCHEMA_VERSION", "3.20.3")]
        self.rows["TARGET_INFO_GPU"] += [(0, "NVIDIA H100 80GB HBM3", 132, 9, 0)]
        self.rows["TARGET_INFO_SYSTEM_ENV"] += [("Hostname", host), ("DeviceEnvironment", SECRET)]
        self.rows["TARGET_INFO_SESSION_START_TIME"] += [(EPOCH_NS + after_s * 10**9,)]

    def string(self, text):
        return self._strings.setdefault(text, len(self._strings))

    def call(self, at, name="cudaLaunchKernel_v7000", thread=None, duration=2):
        """Gives its correlation id, which each process counts for itself."""
        link = next(self._links.setdefault(self.pid, itertools.count(1)))
        row = (*_times(at, duration), self._thread(thread), link, self.string(name))
        self.rows["CUPTI_ACTIVITY_KIND_RUNTIME"].append(row)
        return link

    def kernel(self, name, at, duration, *, link=None, thread=None, device=0, node=None):
        """It is launched 5 µs before it starts."""
        place = self._place(at, duration, device, link or self.call(at - 5, thread=thread))
        self.rows["CUPTI_ACTIVITY_KIND_KERNEL"].append((*place, node, self.string(name), *LAUNCH))

    def upload(self, at, duration, size):
        place = self._place(at, duration, 0, self.call(at - 5, "cudaMemcpyAsync_v3020"))
        self.rows["CUPTI_ACTIVITY_KIND_MEMCPY"].append((*place, size, 1, 0, 2))

    def graph(self, at, duration):
        place = self._place(at, duration, 0, self.call(at - 5, "cudaGraphLaunch_v10000"))
        self.rows["CUPTI_ACTIVITY_KIND_GRAPH_TRACE"].append((*place, 2))

    def range(self, text, at, duration, thread=None):
        self.rows["NVTX_EVENTS"].append((*_times(at, duration), 59, text, self._thread(thread), 0))

    def write(self, path):
        """Empty tables are left out, as nsys does."""
        path.parent.mkdir(parents=True, exist_ok=True)
        self.rows["StringIds"] = [(id_, text) for text, id_ in self._strings.items()]
        connection = sqlite3.connect(path)
        for table, rows in self.rows.items():
            if rows:
                marks = ", ".join("?" * (TABLES[table].count(",") + 1))
                connection.execute(f"CREATE TABLE {table} ({TABLES[table]})")
                connection.executemany(f"INSERT INTO {table} VALUES ({marks})", rows)
        connection.commit()
        connection.close()
        return path

    def _thread(self, thread):
        return global_id(self.pid, thread or self.pid)

    def _place(self, at, duration, device, link):
        return (*_times(at, duration), device, 7, link, global_id(self.pid))


def _times(at, duration):
    return round(at * 1000), round((at + duration) * 1000)
