"""Google's filter language, in which OR binds more tightly than AND."""

import operator
import re
from collections.abc import Callable, Mapping
from datetime import datetime
from typing import Any

Test = Callable[[Mapping[str, Any]], bool]

TOKEN = re.compile(r'"(?:[^"\\]|\\.)*"|[<>!]=|[()=<>:]|[^\s()=<>!:"]+|\S')
COMPARISONS = {"=": operator.eq, "!=": operator.ne, "<": operator.lt, "<=": operator.le,
               ">": operator.gt, ">=": operator.ge,
               ":": lambda found, part: part == "*" or part in found}
TIMES = ("timestamp", "receiveTimestamp", "create_time")


def nanoseconds(text: str) -> int:
    match = re.fullmatch(r"(.{10}T.{8})(?:\.(\d{1,9}))?(Z|[+-]\d\d:\d\d)", text)
    if not match:
        raise ValueError(f"Invalid timestamp: {text}")
    whole = int(datetime.fromisoformat(match[1] + match[3]).timestamp())
    return whole * 10**9 + int((match[2] or "").ljust(9, "0"))


def parse_filter(text: str, fields: str) -> Test:
    """Parses a filter. `fields` is a regex of the allowed names. Times compare in nanoseconds."""
    tokens = TOKEN.findall(text)[::-1]

    def accept(token: str) -> bool:
        return tokens[-1:] == [token] and bool(tokens.pop())

    def take() -> str:
        if not tokens:
            raise ValueError("The filter ends too soon")
        return str(tokens.pop())

    def every(leaf: Callable[[], Test]) -> Test:
        tests = [some(leaf)]
        while tokens and tokens[-1] != ")":
            accept("AND")
            tests.append(some(leaf))
        return lambda item: all(test(item) for test in tests)

    def some(leaf: Callable[[], Test]) -> Test:
        tests = [term(leaf)]
        while accept("OR"):
            tests.append(term(leaf))
        return tests[0] if len(tests) == 1 else lambda item: any(test(item) for test in tests)

    def term(leaf: Callable[[], Test]) -> Test:
        if accept("NOT"):
            test = term(leaf)
            return lambda item: not test(item)
        if not accept("("):
            return leaf()
        test = every(leaf)
        take()
        return test

    def comparison() -> Test:
        name, sign = take(), take()
        if not re.fullmatch(fields, name) or sign not in COMPARISONS:
            raise ValueError(f"Unsupported in a filter: {name} {sign}")

        def value() -> Test:
            word = take().strip('"')
            wanted = nanoseconds(word) if name in TIMES else word
            compare: Any = COMPARISONS[sign]
            return lambda item: name in item and bool(compare(item[name], wanted))
        return term(value)

    whole = every(comparison) if tokens else lambda item: True
    if tokens:
        raise ValueError("Unbalanced parentheses in the filter")
    return whole
