"""Kernels, a calculus that builds new ones, feature maps, and Mercer checks."""

from typing import TYPE_CHECKING, Any

from ksvm_exp.kernels.base import Kernel
from ksvm_exp.kernels.calculus import Exp, Normalized, Power, Product, Scaled, Sum
from ksvm_exp.kernels.dot_product import Constant, Linear, Polynomial
from ksvm_exp.kernels.function import FunctionKernel
from ksvm_exp.kernels.function import as_kernel as as_kernel  # for the other layers; not public
from ksvm_exp.kernels.mapped import Mapped
from ksvm_exp.kernels.mercer import check_mercer, find_counterexample
from ksvm_exp.kernels.radial import Gaussian, Laplacian, Matern
from ksvm_exp.kernels.spectrum import mercer_spectrum

if TYPE_CHECKING:
    from ksvm_exp.kernels.transformers import Monomials, ScaledMonomials, SquareFirst

__all__ = [
    "Constant",
    "Exp",
    "FunctionKernel",
    "Gaussian",
    "Kernel",
    "Laplacian",
    "Linear",
    "Mapped",
    "Matern",
    "Monomials",
    "Normalized",
    "Polynomial",
    "Power",
    "Product",
    "Scaled",
    "ScaledMonomials",
    "SquareFirst",
    "Sum",
    "check_mercer",
    "find_counterexample",
    "mercer_spectrum",
]


def __getattr__(name: str) -> Any:
    # The transformers need scikit-learn, which takes a second to import.
    if name in __all__:
        from ksvm_exp.kernels import transformers

        return getattr(transformers, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
