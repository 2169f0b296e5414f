"""The shipped table of libraries. `Catalog.libraries` has the user's rows as well."""

import functools

from jetwright.catalog.libraries import Apt, Nvidia, Table, read_libraries, split_soname, usual_packages
from jetwright.paths import data_root

__all__ = ["Apt", "Nvidia", "Table", "load_table", "split_soname", "usual_packages"]


@functools.cache
def load_table() -> Table:
    return read_libraries([data_root() / "configs" / "libraries.toml"])
