"""Is this function a kernel? Check Mercer's conditions, and look for a counterexample.

usage: python -m ksvm_exp mercer KERNEL [key=value ...] [--config-dir DIR]

KERNEL is one of:
  rbf                   a kernel option, with overrides such as kernel.rbf.sigma=0.5
  my_module:name        a Kernel, or a function f(X, Z) that returns the (n, m) Gram matrix
  my_file.py:name       the same, in a file

options:
  d=2, d=[1,2]          the dimensions to search (default: 1, 2, 3, 5 and 10)
  low=0 high=1          the domain of every coordinate (default: all numbers)
  points=[[0],[1.2]]    check these points too; [0,1.2] means the same
  distribution=normal   for the spectrum: normal, uniform, or a distribution option
  pairwise=true         the function takes one pair of points and returns a number
  seed=0

The exit status is 0 if no violation was found, which is not a proof; 1 if there is one, or if
nothing could be checked; and 2 for bad input.
"""

from __future__ import annotations

import importlib
import importlib.util
import json
import math
import re
import sys
import textwrap
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any

from ksvm_exp.commands.arguments import Arguments, parse_arguments
from ksvm_exp.errors import InputError, cause_of, suggest

if TYPE_CHECKING:
    from ksvm_exp.kernels import Kernel
    from ksvm_exp.kernels.mercer import MercerResult
    from ksvm_exp.kernels.spectrum import Spectrum
    from ksvm_exp.kernels.validation import Bounds, Matrix

_OPTIONS = ("d", "low", "high", "points", "distribution", "pairwise", "seed")
_SHOWN_EIGENVALUES = 5
_NODES, _PAIRWISE_NODES = 1000, 256  # a pairwise function takes a Python call for each entry


def main(argv: list[str]) -> int:
    arguments = _parse(argv)
    from ksvm_exp.kernels.validation import ContractError

    try:
        return _check(arguments)
    except ContractError as error:
        # The library's advice is in Python; here it is an option, or a key in the YAML file.
        if any(":" in operand for operand in arguments.operands):
            raise InputError(error.with_advice("with the option pairwise=true")) from None
        raise InputError(error.with_advice("in a FunctionKernel, with pairwise: true")) from None


def _parse(argv: list[str]) -> Arguments:
    for key, _, value in (argument.partition("=") for argument in argv):
        if key == "kernel" and value:
            raise InputError(f"mercer takes the kernel's name alone. Write mercer {value}.")
        if key in ("sigma", "gamma", "degree", "nu") and value:
            raise InputError(f"{key} belongs to a kernel option. Write kernel.NAME.{key}={value}.")
    return parse_arguments(argv, _OPTIONS, groups=("kernel", "distribution"))


def _check(arguments: Arguments) -> int:
    if len(arguments.operands) != 1:
        raise InputError(
            "mercer takes one kernel: an option such as rbf, module:function or file.py:function."
        )
    from ksvm_exp.kernels import check_mercer, find_counterexample
    from ksvm_exp.kernels.mercer import DIMENSIONS

    options = arguments.options
    points, bounds, seed = _points(options), _bounds(options), _parsed(options, "seed", 0)
    d = _parsed(options, "d", list(DIMENSIONS) if points is None else points.shape[1])
    dimensions = d if isinstance(d, list) else [d]
    kernel = _kernel(arguments)

    results = {}
    if points is not None:
        results["Your points"] = check_mercer(kernel, points)
    results["Search"] = find_counterexample(kernel, d=dimensions, bounds=bounds, seed=seed)
    continuous, check = _continuous_case(kernel, arguments, dimensions, bounds, seed)
    if check and check.witness and not any(result.witness for result in results.values()):
        results["Nodes of the integral"] = check

    print(f"K(x, z) = {kernel.formula}")
    for title, result in results.items():
        print(f"\n{title}\n{textwrap.indent(str(result), '  ')}")
    print(f"\nIntegral operator\n{textwrap.indent(continuous, '  ')}\n")
    if any(result.witness for result in results.values()):
        print("Not a kernel: see the witness above.")
        return 1
    if not all(result.passed for result in results.values()):
        print("Not checkable: see the reason above.")
        return 1
    caveat = "It is valid by construction." if kernel.known_valid else "A search is not a proof."
    print(f"Symmetry, Cauchy–Schwarz and eigenvalues: no violation found. {caveat}")
    return 0


def _parsed(options: dict[str, str], key: str, default: Any) -> Any:
    try:  # JSON wants true for True, and 0.5 for .5
        return (
            json.loads(re.sub(r"(?<!\d)\.", "0.", options[key].lower()))
            if key in options
            else default
        )
    except ValueError:
        example = {"d": "2", "seed": "0", "pairwise": "true", "points": "[[0,0],[0.5,1]]"}[key]
        raise InputError(f"{key}={options[key]} cannot be read. Write {key}={example}.") from None


def _points(options: dict[str, str]) -> Matrix | None:
    from ksvm_exp.kernels.validation import as_points

    if "points" not in options:
        return None
    rows = _parsed(options, "points", None)
    rows = rows if isinstance(rows, list) else [rows]
    return as_points([row if isinstance(row, list) else [row] for row in rows], "points")


def _bounds(options: dict[str, str]) -> Bounds | None:
    if "low" not in options and "high" not in options:
        return None
    try:
        low, high = float(options.get("low", "-inf")), float(options.get("high", "inf"))
    except ValueError:
        low = high = math.nan
    if not low < high:
        raise InputError("low and high must be numbers with low < high, such as low=0 high=1.")
    return None if math.isinf(low) and math.isinf(high) else (low, high)


def _overrides(arguments: Arguments, group: str) -> list[str]:
    return [
        argument for argument in arguments.overrides if argument.lstrip("+").startswith(f"{group}.")
    ]


def _kernel(arguments: Arguments) -> Kernel:
    from ksvm_exp.kernels import FunctionKernel, Kernel
    from ksvm_exp.kernels.function import wrap

    name, overrides = arguments.operands[0], _overrides(arguments, "kernel")
    if name.endswith(".py"):
        raise InputError(f"name the function too, as in {name}:my_kernel.")
    if ":" not in name:
        from ksvm_exp.config.build import build_option

        found = build_option("kernel", name, overrides, arguments.config_dirs)
    elif overrides:
        raise InputError(f"{overrides[0]} only applies to a kernel option, not to {name}.")
    else:
        found = _load(name, arguments.config_dirs)
    if isinstance(found, type) and issubclass(found, Kernel):
        try:
            found = found()
        except TypeError as error:
            raise InputError(f"{name} is a class ({error}). Name an instance of it.") from None
    pairwise = _parsed(arguments.options, "pairwise", False)
    if pairwise is False:
        return wrap(found, name)
    if isinstance(found, Kernel):
        raise InputError(f"pairwise only applies to a plain function, and {name} is a Kernel.")
    return FunctionKernel(found, pairwise)


def _load(reference: str, directories: list[str]) -> Any:
    source, _, name = reference.rpartition(":")
    is_file = source.endswith(".py")
    if is_file and not Path(source).is_file():
        raise InputError(f"{source} does not exist.")
    beside = [Path(source).parent] if is_file else []
    for directory in (*beside, Path.cwd(), *map(Path, directories)):
        if str(directory.resolve()) not in sys.path:
            sys.path.append(str(directory.resolve()))
    try:
        module = _import_file(Path(source)) if is_file else importlib.import_module(source)
    except (Exception, SystemExit) as error:
        raise InputError(f"{source} cannot be imported ({cause_of(error)}).") from None
    if not hasattr(module, name):
        names = [key for key, value in vars(module).items() if callable(value) and key[0] != "_"]
        advice = suggest(name, names) if names else "It defines no function."
        raise InputError(f"{source} has no {name!r}. {advice}")
    return getattr(module, name)


def _import_file(path: Path) -> ModuleType:
    # A name of its own, so that a file called random.py does not replace that module.
    spec = importlib.util.spec_from_file_location(f"_kernel_file_{path.stem}", path)
    assert spec and spec.loader
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def _continuous_case(
    kernel: Kernel, arguments: Arguments, dimensions: list[int], bounds: Bounds | None, seed: int
) -> tuple[str, MercerResult | None]:
    """The spectrum in the first dimension that the function accepts, and the check of its sign."""
    from ksvm_exp.kernels import mercer_spectrum

    n = _PAIRWISE_NODES if getattr(kernel, "pairwise", False) else _NODES
    reasons = []
    for d in dimensions:
        title, law = _distribution(arguments, d, bounds)
        try:
            spectrum = mercer_spectrum(kernel, n=n, seed=seed, **law)
        except InputError as error:
            reasons.append(f"not checkable under {title}: {error}")
            continue
        check = spectrum.check()
        where = f"under {title}, d = {spectrum.nodes.shape[1]}"
        return f"{where}, by {spectrum.method}\n{_describe(spectrum, check)}", check
    return reasons[0], None


def _distribution(
    arguments: Arguments, d: int, bounds: Bounds | None
) -> tuple[str, dict[str, Any]]:
    """A title, and the arguments that tell `mercer_spectrum` of the distribution."""
    name = arguments.options.get("distribution", "uniform" if bounds else "normal")
    overrides = _overrides(arguments, "distribution")
    if bounds and name != "uniform":
        raise InputError(f"distribution={name} ignores low and high. Use distribution=uniform.")
    if name not in ("normal", "uniform"):
        from ksvm_exp.config.build import build_option
        from ksvm_exp.config.files import option_names

        known = ["normal", "uniform", *option_names("distribution", arguments.config_dirs)]
        if name not in known:
            raise InputError(f"distribution={name} does not exist. {suggest(name, known)}")
        is_given = "d" in arguments.options or "points" in arguments.options
        own_d = d if is_given else None
        built = build_option("distribution", name, overrides, arguments.config_dirs, d=own_d)
        return name, {"distribution": built}
    if overrides:
        raise InputError(f"{overrides[0]} does not apply to distribution={name}.")
    if name == "normal":
        return "the standard normal", {"distribution": name, "d": d}
    low, high = bounds or (-1.0, 1.0)
    low, high = (high - 1 if math.isinf(low) else low), (low + 1 if math.isinf(high) else high)
    title = f"the uniform distribution on [{low:g}, {high:g}]"
    return title, {"distribution": name, "d": d, "bounds": (low, high)}


def _describe(spectrum: Spectrum, check: MercerResult) -> str:
    def entry(index: int) -> str:
        return f"{spectrum.eigenvalues[index]:.4g} ± {spectrum.errors[index]:.1g}"

    largest = ", ".join(entry(index) for index in range(_SHOWN_EIGENVALUES))
    note = "" if check.symmetric else " (of the symmetric part)"
    return f"largest eigenvalues{note}: {largest}\nleast eigenvalue: {entry(-1)}\n{check.status}"
