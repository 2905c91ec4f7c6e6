"""Labels from a command line: the launcher's counts, the program and its arguments."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from perflake.ingest.infer import words

LAUNCHERS = ("mpirun", "mpiexec", "mpiexec.hydra", "orterun", "srun", "aprun", "ibrun", "jsrun")
_WRAPPERS = ("env", "time", "perf", "stat", "numactl", "taskset", "nice", "timeout", "stdbuf", "likwid-pin")
_INTERPRETERS = re.compile(r"python[\d.]*|java|julia|bash|sh|Rscript|node")
_LAUNCHER_COUNTS = {
    **dict.fromkeys(("-np", "--np", "-n", "--n", "--ntasks"), "ranks"),
    **dict.fromkeys(("-N", "--nodes"), "nodes"),
    **dict.fromkeys(("-ppn", "--ppn", "-npernode", "--npernode", "--ntasks-per-node"), "ranks_per_node"),
}
_HOSTS = ("-H", "-host", "--host")
_THREAD_VARIABLES = re.compile(r"(?:OMP|MKL|OPENBLAS|JULIA|RAYON|TBB)_NUM_THREADS|CILK_NWORKERS")
# A launcher's options that are followed by a value which could be taken for the program.
_TAKES_A_VALUE = re.compile(r"--?(?:map-by|bind-to|rank-by|host|hosts|hostfile|machinefile|f|H|o|e|p|A|w)")


class CommandPart(NamedTuple):
    """A stretch of a command that gives a label."""

    label: str
    start: int
    end: int


class Command(NamedTuple):
    """A command line, taken apart."""

    text: str
    counts: list[CommandPart]
    program: CommandPart | None
    arguments: list[CommandPart]

    def value(self, part: CommandPart) -> str:
        return self.text[part.start : part.end]

    def labels(self, parts: Iterable[CommandPart]) -> dict[str, str]:
        return {part.label: self.value(part) for part in parts}

    def layout(self, parts: Sequence[CommandPart]) -> str:
        """Return the command layout that takes these parts from commands like this one."""
        pieces, position = [], 0
        for part in sorted(parts, key=lambda part: part.start):
            pieces += [
                _quoted(self.text[position : part.start]),
                f"{{{part.label.removeprefix('problem.')}}}",
            ]
            position = part.end
        return "".join([*pieces, _quoted(self.text[position:])])


def _quoted(text: str) -> str:
    return text.replace("{", "{{").replace("}", "}}")


def parse(text: str) -> Command:
    """Return the parts of a command that may be labels."""
    text = " ".join(text.split())
    tokens = list(re.finditer(r"\S+", text))
    start = _program_position([token[0] for token in tokens])
    counts = _launch_counts(tokens[:start])
    if start == len(tokens):
        return Command(text, counts, None, [])
    name = tokens[start]
    program = CommandPart("variant", name.start() + name[0].rfind("/") + 1, name.end())
    arguments: list[CommandPart] = []
    for part in _arguments(tokens[start + 1 :]):
        if part.label not in (other.label for other in (*counts, *arguments)):
            (arguments if "." in part.label else counts).append(part)
    return Command(text, counts, program, arguments)


def _program_position(tokens: list[str]) -> int:
    for position, token in enumerate(tokens):
        name = token.rpartition("/")[2]
        earlier = tokens[max(0, position - 2) : position]
        is_value = bool(earlier) and (
            _TAKES_A_VALUE.fullmatch(earlier[-1]) or {"--mca", "-mca"} & set(earlier)
        )
        is_prefix = name in LAUNCHERS or name in _WRAPPERS or _INTERPRETERS.fullmatch(name)
        if not (is_value or is_prefix or re.match(r"-|\w+=|[\d,-]+$|[\"'%]", token)):
            return position
    return len(tokens)


def _launch_counts(tokens: list[re.Match[str]]) -> list[CommandPart]:
    counts: dict[str, CommandPart] = {}
    launcher = None
    has_one_host = sum(token[0] in _HOSTS for token in tokens) == 1
    for token, previous in zip(tokens, ["", *(token[0] for token in tokens)], strict=False):
        if token[0].rpartition("/")[2] in LAUNCHERS:
            launcher = token[0].rpartition("/")[2]
        match = re.fullmatch(r"(?:(.*?)=?)(\d{1,7})", token[0])
        if not match:
            continue
        option = match[1] or previous
        label = _LAUNCHER_COUNTS.get(option) if launcher else None
        if option == "-N" and launcher and launcher != "srun":
            label = "ranks_per_node"
        if _THREAD_VARIABLES.search(option):
            label = "threads"
        if label:
            counts[label] = CommandPart(label, token.start() + match.start(2), token.end())
        elif launcher and has_one_host and previous in _HOSTS and re.fullmatch(r"[\w.-]+:", option):
            # Without -np, each of the host's slots gets a rank.
            counts.setdefault("ranks", CommandPart("ranks", token.start() + match.start(2), token.end()))
    return list(counts.values())


def _arguments(tokens: list[re.Match[str]]) -> list[CommandPart]:
    parts = []
    option, position = "", 0
    for token in tokens:
        if token[0][0] in "<>|&" or token[0].startswith("2>"):
            break
        joined = re.fullmatch(r"(--?[A-Za-z][\w-]*=|-[A-Za-z](?=\d)|[A-Za-z_]\w*=)(.+)", token[0])
        if joined:
            option = joined[1]
        elif re.match(r"--?[A-Za-z]", token[0]):
            option = token[0]
            continue
        start = token.start() + (joined.start(2) if joined else 0)
        position += not option
        label = _argument_label(words.split(option), token.string[start : token.end()], position)
        if label:
            parts.append(CommandPart(label, start, token.end()))
        option = ""
    return parts


def _argument_label(option: tuple[str, ...], value: str, position: int) -> str | None:
    named = words.label_of(option) or ("threads" if option in (("nt",), ("j",)) else None)
    if named and named != "nodes" and value.isdigit() and value.isascii() and 0 < int(value) <= 4096:
        return None if named == "repetition" else named
    if {"o", "out", "output", "log", "seed", "run", "rep", "tmp"} & {*option, *words.split(value)}:
        return None
    prefix = "options" if words.has(option, "option", "variant") else "problem"
    return f"{prefix}.{'_'.join(option) or f'argument{position}'}"


def varying_arguments(commands: Iterable[Command]) -> set[str]:
    """Return the labels of the arguments that are not the same in all of the commands that have them."""
    values: dict[str, set[str]] = defaultdict(set)
    for command in commands:
        for label, value in command.labels(command.arguments).items():
            values[label].add(value)
    return {label for label, distinct in values.items() if len(distinct) > 1}
