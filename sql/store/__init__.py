"""The warehouse file: opening, locking, migrations, runs and pruning."""
