"""Draw a fitted SVM over its data."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from ksvm_exp.errors import InputError
from ksvm_exp.kernels.validation import Matrix, as_fitted, as_points, dense

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# Colour-blind safe, and in the order of the reports' palette.
_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#888888")
_MARKERS = ("o", "s", "^", "D", "v", "P", "X", "*", "h")
_GRID = 200
_PADDING = 0.06


def plot_boundary(model: Any, X: ArrayLike, y: ArrayLike, ax: Axes | None = None) -> Axes:
    """Draw the boundary (solid), margins (dashed) and support vectors (ringed); return the axes.

    Parameters
    ----------
    model : fitted KernelSVC or KernelSVR
        It may be in a Pipeline or a search. A regressor gets its curve and ε-tube.
    X : array of shape (n, 2), or (n, 1) for a regressor
    y : array of shape (n,)
    ax : matplotlib Axes, optional
        Without it, pyplot opens a new figure.

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> from ksvm_exp.svm import KernelSVC
    >>> X, y = [[0, 0], [1, 1], [0, 1], [1, 0]], [0, 0, 1, 1]
    >>> ax = plot_boundary(KernelSVC(C=10).fit(X, y), X, y, Figure().subplots())
    """
    from sklearn.base import is_regressor
    from sklearn.utils.validation import check_is_fitted

    model = getattr(model, "best_estimator_", model)
    check_is_fitted(model)
    _check_columns(model, X)
    points, targets = as_points(dense(X)), np.ravel(y)
    regression = is_regressor(model)
    if points.shape[1] != (1 if regression else 2):
        raise InputError(
            f"X has {points.shape[1]} columns, but a picture needs 2 for a classifier, "
            "or 1 for a regressor."
        )
    if (width := getattr(model, "n_features_in_", points.shape[1])) != points.shape[1]:
        raise InputError(f"the model was fitted on {width} columns. Fit it on those to be drawn.")
    if len(targets) != len(points) or not len(points):
        raise InputError(f"X has {len(points)} rows and y has {len(targets)}; give one y a row.")
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.subplots()[1]

    support = _support_vectors(model, points)
    if regression:
        _draw_tube(ax, model, points, targets)
        # A support vector's target is only known if it is among the given rows.
        rows = getattr(_last_step(model), "support_", np.empty(0, dtype=int))
        known = len(rows) == len(support) and (rows < len(points)).all()
        rows = rows if known and np.array_equal(points[rows], support) else rows[:0]
        support = np.column_stack([points[rows, 0], targets[rows]])
    else:
        _draw_classes(ax, model, points, targets, np.vstack([points, support]))
    if len(support):
        ring: dict[str, Any] = {"facecolors": "none", "edgecolors": "black", "linewidths": 0.6}
        ax.scatter(support[:, 0], support[:, 1], s=55, label="support vectors", zorder=3, **ring)
    default = ("$x$", "$y$") if regression else ("$x_1$", "$x_2$")
    names = [_plain(name) for name in getattr(X, "columns", ())]
    ax.set_xlabel(names[0] if names else default[0])
    ax.set_ylabel(names[1] if len(names) > 1 else default[1])
    return ax


def _draw_classes(ax: Axes, model: Any, points: Matrix, labels: Any, shown: Matrix) -> None:
    first, second = np.meshgrid(_axis(shown[:, 0]), _axis(shown[:, 1]))
    grid = as_fitted(model, np.column_stack([first.ravel(), second.ravel()]))
    classes = list(model.classes_)
    if len(classes) == 2 and hasattr(model, "decision_function"):
        values = model.decision_function(grid).reshape(first.shape)
        reach = np.abs(values).max() + 1
        ax.contourf(first, second, values, [-reach, 0, reach], colors=_COLOURS[:2], alpha=0.1)
        for level, style, width in ((0, "solid", 1.3), (-1, "dashed", 0.7), (1, "dashed", 0.7)):
            if values.min() < level < values.max():
                ax.contour(
                    first, second, values, [level], colors="k", linestyles=style, linewidths=width
                )
    else:  # with several classes there is no single pair of margins
        predicted = model.predict(grid).reshape(first.shape)
        for index, label in enumerate(classes):
            region = (predicted == label).astype(float)
            colour = _COLOURS[index % len(_COLOURS)]
            ax.contourf(first, second, region, [0.5, 1.5], colors=colour, alpha=0.1)
            if region.min() < region.max():
                ax.contour(first, second, region, [0.5], colors="k", linewidths=1.0)
    unseen = [label for label in dict.fromkeys(labels.tolist()) if label not in classes]
    for index, label in enumerate(classes + unseen):
        ax.scatter(
            points[labels == label, 0],
            points[labels == label, 1],
            s=12,
            color=_COLOURS[index % len(_COLOURS)],
            marker=_MARKERS[index % len(_MARKERS)],
            linewidths=0,
            label=_plain(label),
            zorder=2,
        )


def _draw_tube(ax: Axes, model: Any, points: Matrix, targets: Any) -> None:
    axis = _axis(points[:, 0])
    curve = model.predict(as_fitted(model, axis[:, None]))
    ax.plot(axis, curve, color="black", linewidth=1.3, label="fit")
    if epsilon := getattr(_last_step(model), "epsilon", 0):
        ax.fill_between(axis, curve - epsilon, curve + epsilon, color=_COLOURS[0], alpha=0.1)
        for edge in (curve - epsilon, curve + epsilon):
            ax.plot(axis, edge, color="black", linestyle="dashed", linewidth=0.7)
    ax.scatter(points[:, 0], targets, s=12, color=_COLOURS[0], linewidths=0, zorder=2)


def _support_vectors(model: Any, points: Matrix) -> Matrix:
    """Return the support vectors in the picture's coordinates, or none if they are unknown."""
    last = _last_step(model)
    vectors = dense(getattr(last, "support_vectors_", None))
    if vectors is None or not len(vectors):
        return points[:0]
    if last is model or len(model.steps) == 1:
        return np.asarray(vectors)
    # A pipeline keeps them transformed, so look for them among the given rows.
    if last.support_.max() >= len(points):
        return points[:0]
    candidates = points[last.support_]
    transformed = np.asarray(dense(model[:-1].transform(as_fitted(model, candidates))))
    same = transformed.shape == vectors.shape and np.allclose(transformed, vectors)
    return candidates if same else points[:0]


def _last_step(model: Any) -> Any:
    last = model.steps[-1][1] if hasattr(model, "steps") else model
    return getattr(last, "best_estimator_", last)


def _check_columns(model: Any, X: Any) -> None:
    """Refuse columns other than those fitted. The model cannot, as it only sees the grid."""
    given, fitted = list(getattr(X, "columns", ())), list(getattr(model, "feature_names_in_", ()))
    if given and fitted and given != fitted:
        raise InputError(f"X has the columns {given}, but the model was fitted on {fitted}.")


def _axis(values: Matrix) -> Matrix:
    padding = _PADDING * np.ptp(values) or 1.0
    return np.linspace(values.min() - padding, values.max() + padding, _GRID)


def _plain(text: object) -> str:
    return str(text).replace("$", r"\$")
