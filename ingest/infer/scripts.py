"""Reads a job script's loops, to learn the labels of each run that it starts. Nothing is executed."""

import re
from collections.abc import Iterator, Mapping, Sequence
from fnmatch import fnmatchcase

from perflake.ingest.infer import commands, words
from perflake.ingest.infer.model import Sample

_MOST_TURNS = 5000
_STARTS_A_RUN = re.compile(
    rf"(?:\w+=\S*\s+)*(?:(?:\S*/)?(?:{'|'.join(commands.LAUNCHERS)}|time|perf stat|numactl|taskset)\s"
    r"|\.{1,2}/(?!configure)\S+|\$\{?\w+\}?\S*(?:\s|$))"
)
_OWN_RANKS = re.compile(r" (?:-np?|-N|--ntasks\S*|-ppn|-npernode)[ =]")
_COMPUTED = re.compile(r"\$\(\(.*?\)\)|\$\(.*?\)|`.*?`")
_COUNTING_LOOP = re.compile(r"for \(\( ?(\w+) ?= ?(\d+) ?; ?\w+ ?(<=?) ?(\d+) ?; ?(.*?) ?\)\)")


class _UnclearError(Exception):
    """The script does something that cannot be followed without running it."""


def script_of(paths: Sequence[str], scripts: Sequence[Sample]) -> Sample | None:
    """Return the one script that names these outputs, or whose name they carry."""
    matches = [script for script in scripts if any(_writes(script, path) for path in paths)]
    return matches[0] if len(matches) == 1 else None


def _writes(script: Sample, path: str) -> bool:
    folder, _, name = path.rpartition("/")
    script_folder, _, script_name = script.path.rpartition("/")
    if folder != script_folder and folder.rpartition("/")[0] != script_folder:
        return False
    text = script.data.decode(errors="replace")
    named = re.findall(r"(?m)^#(?:SBATCH|PBS|BSUB) +(?:-o|--output)[ =]+['\"]?([^\s'\"]+)", text)
    jobs = re.findall(r"(?m)^#(?:SBATCH|PBS) +(?:-N|-J|--job-name)[ =]+['\"]?([^\s'\"]+)", text) or [
        script_name
    ]
    patterns = [
        re.sub(r"%\d*[jJA]", "[0-9]*", out.rpartition("/")[2].replace("%x", jobs[-1])) for out in named
    ]
    patterns += [f"{job}.[oe][0-9]*" for job in jobs]
    if not named and "#SBATCH" in text and folder == script_folder:
        patterns.append("slurm-[0-9]*.out")
    patterns += re.findall(r">>? *(?:\./)?([\w.-]+)\s", text)
    same_stem = folder == script_folder and name.rpartition(".")[0] == script_name.rpartition(".")[0] != ""
    return same_stem or any(fnmatchcase(name, pattern) for pattern in patterns)


def turns_of(script: Sample) -> list[dict[str, str]]:
    """Return a script's turns. What is the same in each separates nothing, unless it is a count."""
    turns = all_turns(script)
    varying = {name for turn in turns for name in turn if turn[name] != turns[0].get(name)}
    return [{name: turn[name] for name in turn if name in varying or "." not in name} for turn in turns]


def all_turns(script: Sample) -> list[dict[str, str]]:
    """Return the labels of each run that a script starts, in order, or none if that is unclear."""
    text = script.data.decode(errors="replace")
    variables = _allocation(text)
    try:
        turns = []
        for turn in _run(_statements(text), variables, {}):
            turns.append(turn)
            if len(turns) > _MOST_TURNS:
                return []
    except (_UnclearError, RecursionError):
        return []
    return turns


def _allocation(text: str) -> dict[str, str]:
    """Return what a script asks of Slurm or PBS, under the names of Slurm's variables."""

    def asked(pattern: str) -> int:
        return int("".join(re.findall(rf"(?m)^#(?:{pattern})[ =]+(\d{{1,7}})(?![\d-])", text)[-1:]) or 0)

    nodes = asked(r"SBATCH +(?:-N|--nodes)|PBS +-l +(?:select|nodes)")
    of_a_node = asked(r"SBATCH +--n?tasks-per-node|PBS +-l +\S*:(?:mpiprocs|ppn)")
    ranks = asked(r"SBATCH +(?:-n|--ntasks)") or nodes * of_a_node
    cpus = asked(r"SBATCH +(?:-c|--cpus-per-task)")
    numbers = {"SLURM_NTASKS": ranks, "SLURM_NPROCS": ranks, "SLURM_CPUS_PER_TASK": cpus}
    return {name: str(number) for name, number in numbers.items() if number}


def _statements(text: str) -> list[str]:
    statements = []
    for line in text.replace("\\\n", " ").splitlines():
        line = " ".join(re.sub(r"(?:^|\s)#.*", "", line).split())
        for statement in re.findall(r"(?:\(\(.*?\)\)|\"[^\"]*\"|[^;])+", line):
            statement = re.sub(r"^(?:do|then|else)\b", "", statement.strip()).strip()
            if statement:
                statements.append(statement)
    return statements


def _run(
    statements: list[str], variables: dict[str, str], looped: Mapping[str, str]
) -> Iterator[dict[str, str]]:
    position = 0
    while position < len(statements):
        statement = statements[position]
        end = _block_end(statements, position)
        body = statements[position + 1 : end]
        if statement.startswith("for"):
            name, values = _loop(statement, variables)
            for value in values:
                variables[name] = value
                yield from _run(body, variables, {**looped, name: value})
        elif end > position:
            if any(_STARTS_A_RUN.match(inner) or "THREADS=" in inner for inner in body):
                raise _UnclearError
        else:
            yield from _simple(statement, variables, looped)
        position = end + 1


def _block_end(statements: list[str], start: int) -> int:
    """Return the position of the statement that closes the one at `start`, or `start` itself."""
    depth = 0
    for position in range(start, len(statements)):
        statement = statements[position]
        depth += bool(re.match(r"(?:for|while|until|if|case)\b|(?:function )?\w+ ?\(\)", statement))
        depth -= bool(re.match(r"(?:done|fi|esac)\b|\}$", statement))
        if depth <= 0:
            return position
    raise _UnclearError


def _loop(statement: str, variables: Mapping[str, str]) -> tuple[str, list[str]]:
    counting = _COUNTING_LOOP.fullmatch(_expanded(statement.replace("for((", "for (("), variables))
    if counting:
        name, first, comparison, limit, step = counting.groups()
        change = re.search(r"([*+])=? ?(\d+)$", step)
        if not change and not step.count("+") == 2:
            raise _UnclearError
        values: list[str] = []
        value = int(first)
        while value < int(limit) + (comparison == "<=") and len(values) <= _MOST_TURNS:
            values.append(str(value))
            amount = int(change[2]) if change else 1
            value = value * amount if change and change[1] == "*" else value + amount
        return name, values
    listed = re.fullmatch(r"for (\w+) in (.*)", statement)
    if not listed:
        raise _UnclearError
    items = _expanded(listed[2], variables)
    items = re.sub(r"\{(\d+)\.\.(\d+)(?:\.\.(\d+))?\}", lambda m: _sequence(m[1], m[3], m[2]), items)
    items = re.sub(r"(?:\$\(|`)seq (?:(\d+) )?(?:(\d+) )?(\d+)[)`]", lambda m: _sequence(*m.groups()), items)
    items = re.sub(r"\{([\w.,]+)\}", lambda m: m[1].replace(",", " "), items)
    if re.search(r"[$*`{]", items):
        raise _UnclearError
    return listed[1], items.split()


def _sequence(first: str | None, step: str | None, last: str) -> str:
    numbers = range(int(first or 1), int(last) + 1, int(step or 1) or 1)
    return " ".join(map(str, numbers[: _MOST_TURNS + 1]))


def _expanded(text: str, variables: Mapping[str, str]) -> str:
    replaced = re.sub(r"\$\{(\w+)(?:\[[@*]\])?\}|\$(\w+)", lambda m: variables.get(m[1] or m[2], m[0]), text)
    return re.sub("[\"']", "", replaced)[:10_000]


def _simple(statement: str, variables: dict[str, str], looped: Mapping[str, str]) -> Iterator[dict[str, str]]:
    assignment = re.fullmatch(r"(?:export |declare -\w )?(\w+)=(\([^()]*\)|\"[^\"]*\"|\S*)", statement)
    if assignment:
        variables[assignment[1]] = _expanded(assignment[2], variables).strip("()")
    elif statement.startswith("unset "):
        variables.pop(statement.split()[-1], None)
    elif _STARTS_A_RUN.match(statement.lstrip("({ ")):
        command = commands.parse(_expanded(_COMPUTED.sub("$COMPUTED", statement.lstrip("({ ")), variables))
        labels = command.labels(command.counts)
        if variables.get("OMP_NUM_THREADS", "").isdigit():
            labels.setdefault("threads", variables["OMP_NUM_THREADS"])
        is_launched = command.text.startswith(("srun", "mpirun", "mpiexec"))
        if is_launched and not _OWN_RANKS.search(statement) and "SLURM_NTASKS" in variables:
            labels.setdefault("ranks", variables["SLURM_NTASKS"])
        for name, value in looped.items():
            count = words.label_of(words.split(name))
            if count and count != "repetition" and value.isdigit() and value not in labels.values():
                labels.setdefault(count, value)
        labels |= {
            name: value for name, value in command.labels(command.arguments).items() if "$" not in value
        }
        if command.program:
            labels["options.program"] = command.value(command.program)
        yield labels
