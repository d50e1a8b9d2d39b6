"""The versions: of the package, of the run directory's format, and of the numbers."""

import functools
from importlib import metadata

__version__ = "1.2.0"

# Raise when a release changes what a run directory holds, and add a migration.
FORMAT_VERSION = 3

# Raise when a release changes any stored row: a sampler, a stream or a risk. Rows of two
# such versions are never mixed.
NUMERICS_VERSION = 1

# Raise when the solver's last digits change. Mixing those is a warning, as for a library's version.
SOLVER_REVISION = 2

# The libraries whose versions can change a stored row too.
NUMERICAL_PACKAGES = ("numpy", "scipy", "numba", "scikit-learn")

installed_version = functools.cache(metadata.version)


def numerical_packages() -> dict[str, str]:
    """The versions on which the last digits of a row depend."""
    libraries = {name: installed_version(name) for name in NUMERICAL_PACKAGES}
    return libraries | {"solver": str(SOLVER_REVISION)}
