"""Builds HTML. A plain string is always escaped, so a name cannot become markup."""

from collections.abc import Iterable
from html import escape

from ..cells import printable
from .style import PAGE_STYLE, STYLE

# A browser then refuses to run or fetch anything, whatever the page holds.
_POLICY = "default-src 'none'; style-src 'unsafe-inline'"


class Html(str):
    """Text that is markup already."""


Content = str | Iterable["Content"]


def tag(name: str, *content: Content, **attributes: str | float | None) -> Html:
    """`name` may end in classes, as in div.tile. In an attribute's name, _ stands for -."""
    name, *classes = name.split(".")
    written = "".join(
        f' {key.replace("_", "-")}="{_value(value)}"'
        for key, value in {"class": " ".join(classes) or None, **attributes}.items()
        if value is not None
    )
    return Html(f"<{name}{written}>{_markup(content)}</{name}>")


def fragment(*content: Content) -> str:
    """For a notebook's cell. The other classes keep MathJax off a name with a $."""
    return tag("div.opledger.tex2jax_ignore.mathjax_ignore", tag("style", Html(STYLE)), content)


def document(title: str, *content: Content) -> str:
    """All in ASCII, so that it reads the same whatever encoding it is saved or served in."""
    page = (
        '<!doctype html>\n<html lang="en"><head><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">'
        f"{tag('title', title)}{tag('style', Html(PAGE_STYLE))}</head>\n"
        f"{tag('body', Html(fragment(content, tag('footer.quiet', 'Made by opledger'))))}</html>\n"
    )
    return page.encode("ascii", "xmlcharrefreplace").decode()


def _markup(content: Content) -> str:
    if isinstance(content, Html):
        return content
    if isinstance(content, str):
        return escape(printable(content))
    return "".join(map(_markup, content))


def _value(value: str | float) -> str:
    return escape(printable(value)) if isinstance(value, str) else f"{value:.5g}"
