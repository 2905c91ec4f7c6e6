"""What a set of printed values looks like: counts of workers, numbers that someone chose, or job ids."""

import math
import re
from collections.abc import Collection, Sequence
from functools import lru_cache
from itertools import pairwise

from perflake.transforms.labels import count
from perflake.transforms.numbers import read_number

HARDWARE = ("nodes", "ranks", "threads", "gpus", "workers", "ranks_per_node")
_MOST = {"nodes": 16384, "ranks": 1 << 20, "threads": 4096, "gpus": 65536, "workers": 1 << 20}
_POWER = re.compile(r"([0-9]{1,3})(?:\^|\*\*)([0-9]{1,2})")
_SCALED = re.compile(r"([0-9]{1,9}(?:\.[0-9]+)?) ?([kKMG])(?:i?B)?")


def whole_numbers(texts: Collection[str]) -> list[int]:
    """Return the distinct values in rising order, or none at all if one is no whole number."""
    return list(_whole_numbers(frozenset(texts)))


@lru_cache(maxsize=32)  # The job ids of all paths are asked about again and again.
def _whole_numbers(texts: frozenset[str]) -> tuple[int, ...]:
    numbers = {count(text) for text in texts}
    return () if None in numbers else tuple(sorted(number for number in numbers if number is not None))


def can_count(label: str, texts: Collection[str]) -> bool:
    """Return whether values that are named as this count can be one. A graph has nodes too."""
    numbers = whole_numbers(texts)
    is_oversubscribed = label == "threads" and are_oversubscribed(numbers)
    if not numbers or numbers[-1] < 1 or (numbers[-1] > _MOST.get(label, 1024) and not is_oversubscribed):
        return False
    if label == "nodes":
        return 0 < numbers[0] <= 16 or (0 < numbers[0] <= 512 and all(map(_is_power_of_two, numbers)))
    return numbers[0] <= 256 or all(number % 4 == 0 for number in numbers)


def are_oversubscribed(threads: Sequence[float]) -> bool:
    """Return whether rising numbers begin as a sweep of threads, which may go on far beyond any machine."""
    return len(threads) > 4 and threads[0] >= 0 and threads[3] <= 16 and threads[-1] <= 100_000


def look_like_counts(texts: Collection[str]) -> bool:
    """Return whether values that nothing names rise as counts of workers do: 1, 2, 4, 8 or 2, 6, 12."""
    numbers = whole_numbers(texts)
    if len(numbers) < 2 or not 1 <= numbers[0] <= 4 or numbers[-1] > 4096 or are_consecutive(texts):
        return False
    if len(numbers) == 2:
        return numbers[0] == 1 and numbers[1] in (4, 8, 16, 32)
    odd = [number for number in numbers if number % 2 and number > 1]
    by_tens = all(number == 1 or number % 5 == 0 for number in numbers) and numbers[-1] >= 100
    # A few odd numbers, such as 2, 3 and 7, are what is left of a numbering.
    is_series = numbers[-1] <= 128 and (len(numbers) > 3 or numbers[0] == 1 or numbers[1] > numbers[0] + 1)
    return numbers[1] <= 8 and not by_tens and (2 * len(odd) < len(numbers) or is_series)


def are_pairs_of_counts(texts: Collection[str]) -> bool:
    """Return whether values such as 1x4 and 8x4 are too small to be a problem's dimensions."""
    pairs = [[count(part) or 0 for part in text.split("x")] for text in texts]
    if len(pairs) < 2 or any(len(pair) != 2 or not 0 < min(pair) <= max(pair) <= 256 for pair in pairs):
        return False
    return min(map(min, pairs)) == 1 or (min(a * b for a, b in pairs) <= 8 and any(a != b for a, b in pairs))


def may_be_counts(texts: Collection[str]) -> bool:
    """Return whether values could be counts that only begin late (8, 16, 32, 64) or leave none out."""
    numbers = whole_numbers(texts)
    if are_consecutive(texts):
        return numbers[0] == 1 and 8 <= len(numbers) <= 256
    # One worker may stand apart from the rest, as in 1, 32, 64, 128.
    doubles = all(larger == 2 * smaller or smaller == 1 for smaller, larger in pairwise(numbers))
    return len(numbers) > 3 and doubles and numbers[0] <= 16 and numbers[1] <= 64


def are_few_and_odd(texts: Collection[str]) -> bool:
    """Return whether a few values include one such as 23 or 39: no square, no cube, no master and its 16."""
    numbers = whole_numbers(texts)
    odd = [n for n in numbers if n > 9 and n % 2 and n not in (27, 125) and math.isqrt(n) ** 2 != n]
    return len(numbers) < 4 and not all(_is_power_of_two(n - 1) for n in odd)


def have_a_row_each(multiples: Collection[float], counts: Collection[float]) -> bool:
    """Return whether each worker has rows of its own. `multiples` are each point's rows over its workers."""
    if len(set(counts)) < 3 or not all(multiple % 1 == 0 for multiple in multiples):
        return False
    # Over a long series, some points may have been run once or twice more than others.
    most = 3 if max(counts) >= 16 * min(counts) else 1
    return max(multiples) <= most * min(multiples)


def are_warps(texts: Collection[str]) -> bool:
    """Return whether values can be the threads of a GPU's block, and are many for a CPU's."""
    numbers = whole_numbers(texts)
    return (
        bool(numbers)
        and 128 <= numbers[-1] <= 1024
        and all(n % 32 == 0 or _is_power_of_two(n) for n in numbers)
    )


def rise_gently(texts: Collection[str]) -> bool:
    """Return whether no large value is many times the one before it, as sizes are."""
    return all(larger <= max(64, 8 * smaller) for smaller, larger in pairwise(whole_numbers(texts)))


def are_consecutive(texts: Collection[str]) -> bool:
    """Return whether the values count up from 0 or 1, with hardly a gap."""
    numbers = whole_numbers(texts)
    return bool(numbers) and numbers[0] <= 1 and numbers[-1] - numbers[0] < len(numbers) + len(numbers) // 8


def size_of(text: str) -> float | None:
    """Return a size as one number, also for 512x256, 2^20 and 10M. It is rough: K is 1000 or 1024."""
    if power := _POWER.fullmatch(text):
        return float(int(power[1]) ** int(power[2]))
    if scaled := _SCALED.fullmatch(text):
        return float(scaled[1]) * 1000.0 ** " KMG".index(scaled[2].upper())
    factors = [read_number(part.strip()) for part in re.split("[xX×*]", text)]
    return None if None in factors else math.prod(filter(None, factors))


def is_round(text: str) -> bool:
    """Return whether someone may have chosen this number. A result has many digits."""
    if _POWER.fullmatch(text):
        return True
    scaled = _SCALED.fullmatch(text)
    number = read_number(scaled[1] if scaled else text)
    if number is None:
        return False
    if number.is_integer() and abs(number) < 1e13:
        return _is_round_whole(int(number))
    digits = f"{abs(number):.12e}".partition("e")[0].replace(".", "").rstrip("0")
    return len(digits) <= 2 and (number.is_integer() or len(text) <= 8)


def _is_round_whole(number: int) -> bool:
    digits = len(str(abs(number)).rstrip("0"))
    return digits <= 2 or number % 64 == 0 or (digits == 3 and number % 25 == 0)


def are_job_ids(texts: Collection[str]) -> bool:
    """Return whether the values are long numbers that lie close together and that nobody chose."""
    numbers = whole_numbers(texts)
    if not numbers or numbers[0] < 1000:
        return False
    if len(numbers) > 1 and numbers[0] >= 2010 and numbers[-1] <= 2035:  # years, as in intel-2019
        return False
    if 2 * sum(map(_is_round_whole, numbers)) > len(numbers):
        return False
    return numbers[-1] < 1.3 * numbers[0] or (numbers[0] > 20000 and numbers[-1] < 2 * numbers[0])


def _is_power_of_two(number: int) -> bool:
    return number & (number - 1) == 0


def grows_as_cpu_time(shares: Sequence[float]) -> bool:
    """Return whether these may be ratios of CPU time to wall time: 1 on one worker, and more on many."""
    return bool(shares) and 0.8 < min(shares) < 1.02 and max(shares) > 1.5
