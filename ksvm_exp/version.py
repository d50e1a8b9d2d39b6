"""The versions: of the package, of the run directory's format, and of the numbers."""

__version__ = "1.1.0"

# Raise when a release changes what a run directory holds, and add a migration.
FORMAT_VERSION = 2

# Raise when a release changes any stored row: a sampler, a stream or a risk. Rows of two
# such versions are never mixed.
NUMERICS_VERSION = 1

# Raise when the solver's last digits change. Mixing those is a warning, as for a library's version.
SOLVER_REVISION = 2

# The libraries whose versions can change a stored row too.
NUMERICAL_PACKAGES = ("numpy", "scipy", "numba", "scikit-learn")
