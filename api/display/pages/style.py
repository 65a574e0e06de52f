"""The look of pages and of notebook cells.

A cell takes its text colour and background from the notebook, and every other colour is a mid-tone
or translucent, so one sheet suits light and dark themes.
"""

from ..colours import GREEN, ORANGE, RED

_RULE, _WASH = "#8884", "#8881"

_RULES = {
    "": "font: 14px/1.45 system-ui, sans-serif; max-width: 1120px; overflow-wrap: anywhere",
    "h1": "font: 650 24px/1.25 system-ui, sans-serif; margin: 0 0 4px",
    "h2": "font: 650 16px/1.3 system-ui, sans-serif; margin: 26px 0 8px",
    "p": "margin: 4px 0; padding: 0; text-align: left",
    "footer": "margin-top: 32px",
    ".quiet": "opacity: .72; font-size: 13px",
    ".bad": f"color: {RED}",
    ".good": f"color: {GREEN}",
    ".tiles": "display: flex; flex-wrap: wrap; gap: 12px; margin-top: 16px",
    ".tile": f"flex: 1 1 200px; padding: 12px 14px; border-radius: 8px; background: {_WASH}",
    ".tile b": "display: block; font-size: 26px; font-weight: 600",
    ".card": f"margin: 8px 0; padding: 6px 12px; border-left: 3px solid #888; background: {_WASH}",
    ".warning": f"border-color: {ORANGE}",
    ".scroll": "overflow-x: auto",
    "table": "border-collapse: collapse; table-layout: auto; margin: 0; font-size: 13px; "
    "color: inherit; font-variant-numeric: tabular-nums",
    "table tbody tr": "background: none",
    "table th": f"border-bottom: 2px solid {_RULE}; vertical-align: bottom; font-weight: 600; "
    "padding: 4px 18px 4px 0; text-align: left; overflow-wrap: normal",
    "table td": f"border-bottom: 1px solid {_RULE}; vertical-align: top; max-width: none; "
    "padding: 4px 18px 4px 0; text-align: left; white-space: pre",
    "table td.long": "white-space: pre-wrap; min-width: 110px",
    "table .number": "text-align: right",
    "table td.part": "font-weight: 600; padding-top: 14px",
    ".stack": "display: flex; height: 30px; gap: 1px",
    ".stack div": "min-width: 0; overflow: hidden; white-space: nowrap; font-size: 13px; "
    "line-height: 30px; text-indent: 6px",
    ".legend": "display: flex; flex-wrap: wrap; gap: 2px 18px; margin: 8px 0; font-size: 13px",
    ".legend i": "display: inline-block; width: 10px; height: 10px; margin-right: 6px",
    ".bars": "display: grid; grid-template-columns: fit-content(45%) 1fr max-content; "
    "gap: 4px 12px; align-items: center; font-size: 13px",
    ".bars .number": "text-align: right",
    ".track": "position: relative; height: 18px",
    ".track i": "position: absolute; top: 0; bottom: 0; min-width: 2px",
    ".track .zero": "top: -2px; bottom: -2px; min-width: 1px; background: #888",
    ".steps": "position: relative; display: flex; height: 190px; margin: 26px 116px 26px 64px",
    ".level": f"position: absolute; left: 0; right: 0; border-top: 1px solid {_RULE}; "
    "pointer-events: none",
    ".level span": "position: absolute; right: 100%; top: -9px; padding: 0 6px; font-size: 12px; "
    "white-space: nowrap",
    ".mean": "border-top: 1px dashed currentColor",
    ".mean span": "right: auto; left: 100%",
    ".step": "position: relative; flex: 1; min-width: 0; display: flex; flex-direction: column; "
    "justify-content: flex-end; align-items: center",
    ".step div": "flex: none; display: flex; flex-direction: column-reverse; width: 80%; "
    "max-width: 90px",
    ".step b": "flex: none; line-height: 18px; white-space: nowrap",
    ".step > span": "position: absolute; top: 100%; font-size: 12px; white-space: nowrap",
    ".left-out div": "opacity: .45",
    ".chosen div": "outline: 2px solid currentColor; outline-offset: 1px",
    ".lanes": "position: relative; display: grid; grid-template-columns: 150px 1fr; gap: 5px 8px; "
    "font-size: 12px; user-select: none",
    ".lanes > div": "overflow: hidden; white-space: nowrap; text-overflow: ellipsis",
    ".axis": f"position: relative; height: 18px; border-bottom: 1px solid {_RULE}",
    ".axis span": "position: absolute; padding-left: 3px; border-left: 1px solid #888",
    ".lane": "position: relative",
    ".lane i": "position: absolute; top: 0; height: 100%; min-width: .5px; overflow: hidden; "
    "font: 11px/30px system-ui, sans-serif; text-indent: 3px; white-space: nowrap; "
    "text-overflow: ellipsis",
    ".lane .strip": "top: 78%; height: 22%",
    ".lane i:not(:empty)": "box-shadow: inset 1px 0 #0003",
    ".thread i": "height: 16px; line-height: 16px",
    "svg": "display: block; width: 100%; height: auto; max-width: 1000px; fill: currentColor; "
    "font-size: 12px",
    "svg .grid": f"stroke: {_RULE}",
    "svg .roof": "fill: none; stroke: currentColor; stroke-width: 1.5",
}

STYLE = "".join(f".opledger {selector}{{{rule}}}" for selector, rule in _RULES.items())
PAGE_STYLE = (
    ":root{color-scheme: light dark; print-color-adjust: exact}"
    "body{max-width: 1120px; margin: 0 auto; padding: 28px 20px}"
)
