"""The documentation of the public views, as tables."""

from ..sql import catalog
from ..sql.errors import QueryError
from ..sql.queries import Table, view_columns
from ..sql.store.runs import suggestion
from ..sql.warehouse import Connection


def public_views() -> dict[str, catalog.View]:
    return {name: view for name, view in catalog.views().items() if view.is_public}


def views() -> Table:
    rows = [(view.name + view.parameters, view.description) for view in public_views().values()]
    return Table(["view", "description"], list(rows))


def columns(connection: Connection, name: str) -> Table:
    view = public_views().get(name.lower().partition("(")[0])
    if view is None:
        hint = suggestion(name.lower(), public_views()) or " `opledger schema` lists them."
        raise QueryError(f"There is no view {name!r}.{hint}")
    return Table(
        ["column", "type", "description"],
        [(column, kind, view.describe(column)) for column, kind in view_columns(connection, view)],
    )
