"""The learners that conf/learner names. Any scikit-learn estimator is a learner too."""

from typing import TYPE_CHECKING, Any

from ksvm_exp.learners.kernel_ridge import KernelRidge
from ksvm_exp.learners.least_squares import LeastSquares
from ksvm_exp.learners.svm import SVM
from ksvm_exp.learners.svr import SVR

if TYPE_CHECKING:
    from ksvm_exp.learners.tuned import TunedSVC

__all__ = ["SVM", "SVR", "KernelRidge", "LeastSquares", "TunedSVC"]


def __getattr__(name: str) -> Any:
    # Importing scikit-learn takes a second, which workers of a plain SVM study need not pay.
    if name == "TunedSVC":
        from ksvm_exp.learners.tuned import TunedSVC

        return TunedSVC
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
