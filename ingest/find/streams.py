"""Which files of a folder are the two streams of one job."""

import re
from collections.abc import Collection, Iterator

from perflake.ingest.read.compression import plain_name

# Names that pair whatever else the folder holds: x.out and x.err, x.o123 and x.e123, stdout and stderr.
_STREAM = re.compile(r"(?:(?<=[._-])|^)(?:std)?(?:out|err)(?=(?:\.txt|\.log)?\Z)|(?<=\.)[oe](?=\d+\Z)")
_ERRORS = re.compile(r"(?i)(?<![a-z])(?:stderr|errors?|err)(?![a-z])|(?<=\.)(?:e|er)(?![^.\d])")
_OUTPUTS = ("out", "stdout", "output", "o", "ou", "log", "txt")
_TABLES = (".csv", ".tsv", ".dat", ".json")  # whose errors are numerical


def job_name(name: str) -> str:
    """Return a text that is equal for the usual names of a job's stdout and stderr, and for no others."""
    return _STREAM.sub("/", plain_name(name))


def outputs_of_errors(names: Collection[str]) -> dict[str, str]:
    """Return the stdout of each stderr whose name does not show it: out_12 for err_12, x.log for x.err."""
    outputs = {}
    for name in filter(_ERRORS.search, names):
        if not name.endswith(_TABLES):
            output = next((other for other in _outputs(name) if other in names), name)
            if job_name(output) != job_name(name):
                outputs[name] = output
    return outputs


def _outputs(name: str) -> Iterator[str]:
    """Yield the names that a stderr's stdout may have, the likeliest first."""
    for word in _OUTPUTS:
        for spelt in (word, word.upper(), word.title()):
            yield _ERRORS.sub(spelt, name)
    if name.endswith(".err"):
        yield name.removesuffix(".err")
