"""A plan's directory: plan.json, curve.csv, figures/ and report.html."""

import json
from pathlib import Path

from ksvm_exp.planning.figure import figure_files
from ksvm_exp.planning.page import plan_page
from ksvm_exp.planning.result import Plan
from ksvm_exp.store.directory import PLAN, REPORT, replace_outputs
from ksvm_exp.store.files import csv_bytes
from ksvm_exp.version import FORMAT_VERSION


def write_plan(plan: Plan, directory: Path) -> None:
    """Everything is built before any file of an earlier plan is touched."""
    record = {"format_version": FORMAT_VERSION} | plan.to_dict()
    text = json.dumps(record, indent=2, ensure_ascii=False, allow_nan=False) + "\n"
    figures = figure_files(plan)
    outputs = {"curve.csv": csv_bytes(plan.curve)} | figures
    outputs[REPORT] = plan_page(plan, figures["figures/plan.png"])
    replace_outputs(directory, {PLAN.marker: text.encode(errors="replace")} | outputs, old=outputs)
