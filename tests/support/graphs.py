"""Rewrites a GPU capture as it would look with CUDA graphs on, so that its truth is known."""

import gzip
import itertools
from collections import defaultdict

from support import xspace

_SHORTEST = 5  # XLA makes no graph of fewer launches


def rewrite_into_graphs(source, target):
    """Each stretch of launches from one computation, up to a collective, becomes a graph."""
    space = xspace.XSpace.FromString(gzip.decompress(source.read_bytes()))
    places, kernels = _read_modules(space)
    buffers = defaultdict(itertools.count().__next__)
    for plane in space.planes:
        if plane.name.startswith("/device:GPU"):
            _rewrite_plane(plane, places, kernels, buffers)
    target.write_bytes(space.SerializeToString())
    return target


def _read_modules(space):
    """Each instruction's computation and turn, and each fusion's kernel, shared if identical."""
    (plane,) = (plane for plane in space.planes if plane.name == "/host:metadata")
    places, kernels = {}, {}
    for entry in plane.event_metadata:
        module = xspace.HloProto.FromString(entry.value.stats[0].bytes_value).module
        bodies = {each.id: each.instructions for each in module.computations}
        orders = (entry.value.instruction_ids for entry in module.schedule.sequences)
        turns = {id_: turn for order in orders for turn, id_ in enumerate(order)}
        first_of_its_like = {}
        for computation, instructions in bodies.items():
            for each in instructions:
                places[module.name, each.name] = (computation, turns.get(each.id))
                if each.opcode == "fusion":
                    body = bodies[each.called_computation_ids[0]]
                    look = tuple((one.opcode, one.shape.SerializeToString()) for one in body)
                    first = first_of_its_like.setdefault(look, each.name)
                    kernels[module.name, each.name] = first.replace(".", "_").replace("-", "_")
    return places, kernels


def _rewrite_plane(plane, places, kernels, buffers):
    texts = {entry.key: entry.value.name for entry in plane.stat_metadata}
    names = {entry.key: entry.value.name for entry in plane.event_metadata}
    new_ids = itertools.count(max(*texts, *names) + 1)

    def stat(event, name):
        return next(each for each in event.stats if texts[each.metadata_id] == name)

    def text(event, name):
        found = stat(event, name)
        return found.str_value or texts[found.ref_value]

    def origin(event):
        return text(event, "hlo_module"), text(event, "hlo_op")

    events = [event for line in plane.lines for event in line.events]
    events.sort(key=lambda event: stat(event, "correlation_id").int64_value)
    stretches, last = [], (None, 0)
    for event in events:
        place = (None, 0) if names[event.metadata_id].startswith("nccl") else places[origin(event)]
        if place[0] is None or place[0] != last[0] or place[1] < last[1]:
            stretches.append([])
        stretches[-1].append(event)
        last = place
    for graph in (each for each in stretches if len(each) >= _SHORTEST):
        buffer = f"command_buffer_{buffers[origin(graph[0])]}"
        link = stat(graph[0], "correlation_id").int64_value
        for event in graph:
            if kernel := kernels.get(origin(event)):
                key = event.metadata_id = next(new_ids)
                plane.event_metadata.add(key=key, value={"id": key, "name": kernel})
            stat(event, "hlo_op").str_value = buffer
            stat(event, "correlation_id").int64_value = link
