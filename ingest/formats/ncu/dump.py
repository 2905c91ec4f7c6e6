"""A program that prints a report as ncu's raw CSV, at full precision. It needs NVIDIA's `ncu_report`."""

import csv
import sys
from typing import Any

_RANGES = "thread Domain:Push/Pop_Range:PL_Type:PL_Value:CLR_Type:Color:Msg_Type:Msg"
_IDENTITY = ["ID", "Process ID", "Process Name", "Kernel Name", "Block Size", "Grid Size", _RANGES]


def _cell(metric: Any) -> str:
    value = metric.value() if metric.has_value() else None
    if isinstance(value, float):
        return f"{value:.16e}"  # no locale could read this another way
    return "" if value is None else " ".join(str(value).replace('"', "'").split())


def _size(action: Any, name: str) -> str:
    sides = [action.metric_by_name(f"launch__{name}_dim_{axis}") for axis in "xyz"]
    return "" if None in sides else f"({', '.join(str(int(side.value())) for side in sides)})"


def _ranges(action: Any) -> str:
    """Return the open NVTX ranges as ncu lists them, the innermost last, without their attributes."""
    state = action.nvtx_state()
    domains = [state.domain_by_id(number) for number in state.domains()] if state else []
    names = [f"{domain.name()}:{name}" for domain in domains for name in domain.start_end_ranges()]
    names += [f"{domain.name()}:{name}" for domain in domains for name in domain.push_pop_ranges()]
    texts = (" ".join(name.replace('"', "'").split()) for name in names)
    return " ".join(f'"{text}{":none" * 6}" ' for text in texts)


def main(path: str) -> None:
    import ncu_report

    with open(sys.stdout.fileno(), "w", encoding="utf-8", newline="") as stdout:
        out = csv.writer(stdout, quoting=csv.QUOTE_ALL, lineterminator="\n")
        heading = None
        for number, action in enumerate(action for part in ncu_report.load_report(path) for action in part):
            metrics = {name: action.metric_by_name(name) for name in action.metric_names()}
            units = [metric.unit() for metric in metrics.values()]
            if heading != (heading := [[*_IDENTITY, *metrics], [""] * len(_IDENTITY) + units]):
                out.writerows(heading)
            name = action.name(action.NameBase_DEMANGLED)
            identity = [number, 0, "", name, _size(action, "block"), _size(action, "grid"), _ranges(action)]
            out.writerow([*identity, *map(_cell, metrics.values())])


if __name__ == "__main__":
    main(sys.argv[1])
