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
# Idle time is grey, so that no cause of it is taken for a class.
_STEP_PARTS = {
    "exposed communication": RED,
    "overlapped communication": "#eba9a7",
    "idle": GREY,
    "idle: compile": "#4d535b",
    "idle: transfer": "#676f7c",
    "idle: annotation": "#7f8794",
    "idle: sync": "#8494a6",
    "idle: allocation": "#94897f",
    "idle: operator": "#8d998f",
    "idle: profiler": "#aaa2b0",
    "idle: dispatch": "#9aa0a6",
    "idle: host": "#b4bac2",
    "idle: device": "#d0d4da",
}
_CATEGORIES = {
    "IDLE": GREY,
    "Other": SAND,
    **dict.fromkeys(("convolution fusion", "dot_general", "compute"), BLUE),
    **dict.fromkeys(("loop fusion", "add"), GREEN),
    "all-reduce": RED,
    **dict.fromkeys(("data formatting", "transpose", "copy"), ORANGE),
    **dict.fromkeys(("custom fusion", "conv_general_dilated", "callback"), PURPLE),
    **dict.fromkeys(("input fusion", "reduce_sum"), TEAL),
    **dict.fromkeys(("custom-call", "mul"), YELLOW),
    **dict.fromkeys(("dot", "Unknown"), PINK),
}
_FIXED = _CATEGORIES | _STEP_PARTS | _CLASSES


def colour(name: str) -> str:
    """Depends on the name alone, so it holds across charts, runs and pages."""
    if name in _FIXED:
        return _FIXED[name]
    digest = zlib.crc32(name.encode())
    shade = colorsys.hls_to_rgb(digest % 360 / 360, 0.42 + (digest >> 12) % 4 * 0.07, 0.5)
    return "#" + "".join(f"{round(255 * part):02x}" for part in shade)
