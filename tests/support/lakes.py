"""Lakes of a warehouse's runs."""

import opledger
from opledger.api.lakes import SharedLake


def indexed_lake(db, folder):
    shared = SharedLake(str(folder))
    shared.export(db)
    shared.compact()
    return opledger.connect(folder)


def export(db, lake, *restore):
    return SharedLake(str(lake.path)).export(db, restore)
