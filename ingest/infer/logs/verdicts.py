"""Finds the lines in which a program says whether its own result was right."""

import re
from collections.abc import Sequence

from perflake.ingest.infer import words
from perflake.ingest.infer.logs.fields import words_in
from perflake.ingest.infer.logs.jobs import LogJob
from perflake.ingest.infer.logs.patterns import whole_line

_FLAG = re.compile(r"(?i)\b([a-z]+)\?? ?[:=?] *(yes|no|true|false)\b")
_ON_RESULTS = re.compile(r"(?i)\W*(?:the )?results? (?:is|are) (not )?correct for ")
_NOT_FINITE = re.compile(r"(?i)\b(?:residual|checksum|result|norm)(?: is)?[ :=]+[-+]?(?:nan|inf)\b")
_MOST_WORDS = 6  # A longer line is a message about something else.


def failed_checks(job: LogJob) -> list[str]:
    """Return a pattern for each kind of line such as "Verification: FAILED"."""
    answers = {template: _answer(template) for template in job.main.lines}
    # With more answers than runs, some are about the input, as "not sorted" may be.
    count = sum(len(job.main.lines[template]) for template, answer in answers.items() if answer is not None)
    return [
        whole_line(template)
        for template, answer in answers.items()
        if _is_verdict(template, "failed") or (answer is False and count == len(job.marks))
    ]


def lost_results(job: LogJob, siblings: Sequence[LogJob]) -> list[str]:
    """Return a pattern for each line such as "Residual: nan", unless it is usual among the job's siblings."""
    return [
        whole_line(template)
        for template in filter(_NOT_FINITE.search, job.main.lines)
        if 2 * sum(template in other.main.lines for other in siblings) < len(siblings)
    ]


def are_placed(job: LogJob) -> bool:
    """Return whether each verdict surely follows its run's time, since a fault fails the run before it."""
    verdicts = [
        lines
        for text, lines in job.main.lines.items()
        if _is_verdict(text, "failed", "passed") or _answer(text) is not None
    ]
    is_after = all(lines[0][0] >= job.marks[0].line for lines in verdicts)
    return len(job.marks) == 1 or (is_after and sum(map(len, verdicts)) >= len(job.marks))


def _is_verdict(template: str, *outcomes: str) -> bool:
    phrase = words_in(template)
    if verdict := _ON_RESULTS.match(template):
        return ("failed" if verdict[1] else "passed") in outcomes
    is_plain = len(phrase) <= _MOST_WORDS and not re.search(r"0|(?i:\bno(?:ne|t|thing)?\b)", template)
    return is_plain and words.has(phrase[-1:], *outcomes) and words.has(phrase, "check")


def _answer(template: str) -> bool | None:
    """Return whether a line such as "sorted: no" calls a result right, or None if it does not say."""
    if flag := _FLAG.search(template):
        return flag[2].lower() in ("yes", "true") if words.has(words.split(flag[1]), "right") else None
    phrase = words_in(template)
    is_plain = len(phrase) <= _MOST_WORDS and "0" not in template and not {"if", "whether"} & set(phrase)
    return "not" not in phrase if is_plain and words.has(phrase[-1:], "right") else None
