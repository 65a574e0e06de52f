"""A name's colour, which is the same in every chart."""

import colorsys
import zlib

# Mid-tones, which stand out on a light and on a dark background.
BLUE, ORANGE, GREEN, RED, PURPLE, TEAL, GREY = (
    *("#4c86c6", "#ec8b2e", "#4fa763", "#dc5a57", "#9c72c9", "#3cb0ac", "#9aa0a6"),
)
YELLOW, PINK, SAND = "#d9b53a", "#d97fb0", "#c3b9a8"
TEXT = "#848a93"

_CLASSES = {
    "matmul": BLUE,
    "convolution": PURPLE,
    "attention": PINK,
    "elementwise": GREEN,
    "reduction": TEAL,
    "data_movement": YELLOW,
    "communication": RED,
    "transfer": ORANGE,
    "other": SAND,
}
# Idle time is a tinted grey, so that no cause of it is taken for a class.
_STEP_PARTS = {
    "exposed communication": RED,
    "overlapped communication": "#eba9a7",
    "idle": GREY,
    "idle: compile": "#4d535b",
    "idle: transfer": "#7d6a58",
    "idle: annotation": "#837c99",
    "idle: sync": "#7c96b0",
    "idle: allocation": "#a8878a",
    "idle: operator": "#86a08b",
    "idle: profiler": "#b5a3bd",
    "idle: dispatch": "#aaa58c",
    "idle: host": "#a9aeb5",
    "idle: device": "#d0d4da",
    "marked idle": "#f25fb0",
    "not recorded": "#efe6d5",
}
_OTHERS = {"IDLE": GREY, "compute": BLUE, "copy": ORANGE, "unclassified": SAND, "The rest": SAND}
_PHASES = {
    "forward": "#6f9fd8",
    "backward": "#3d6aa3",
    "recompute": "#a98bd0",
    "optimizer": "#59b3a0",
}
# A host's calls are pale, so that none is taken for an op on a device.
_ON_HOSTS = {
    "host: annotation": "#c9d6ea",
    "host: operator": "#cfe3c8",
    "host: launch": "#e8dcae",
    "host: sync": "#f0c0bd",
    "host: transfer": "#f5cfa8",
    "host: allocation": "#dcc8ec",
    "host: compile": "#bfe4e2",
}
_FIXED = _OTHERS | _STEP_PARTS | _CLASSES | _PHASES | _ON_HOSTS
_DARK = {"idle: compile", "idle: transfer", "backward"}


def style(name: str, *, is_faint: bool = False) -> str:
    """CSS for a box of this name, and for text in it."""
    text = "#777" if is_faint else "#fff" if name in _DARK else "#111"
    return f"background:{colour(name, is_faint=is_faint)};color:{text}"


def colour(name: str, *, is_faint: bool = False) -> str:
    """Depends on the name alone, so it holds across charts, runs and pages."""
    if is_faint:
        return f"color-mix(in srgb,{colour(name)} 22%,Canvas)"
    if name in _FIXED:
        return _FIXED[name]
    digest = zlib.crc32(name.encode())
    shade = colorsys.hls_to_rgb(digest % 360 / 360, 0.42 + (digest >> 12) % 4 * 0.07, 0.5)
    return "#" + "".join(f"{round(255 * part):02x}" for part in shade)
