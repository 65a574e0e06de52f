"""opledger: a ledger of where ML programs spend their time.

Only the names in `__all__`, as docs/python.md describes them, are public.
"""

from typing import TYPE_CHECKING

from .api import __all__ as __all__
from .api import __version__ as __version__

if TYPE_CHECKING:
    from .api import *  # noqa: F403
else:
    from . import api

    # Not a star import, which would load what the API leaves until it is used.
    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(api, name)

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
