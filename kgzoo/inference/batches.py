"""Many questions, a part at a time, so that neither a long list nor a bad row stops the rest."""

import tempfile
from collections.abc import Callable, Iterator
from io import BufferedIOBase
from pathlib import Path

import numpy as np
import pandas as pd

from kgzoo.data.rows import Rows
from kgzoo.data.table_files import statement_table
from kgzoo.errors import KgzooError
from kgzoo.inference.questions import OPEN

_QUESTIONS_AT_ONCE, _BYTES_AT_ONCE = 1000, 2**16
_LONGEST_LINE = 2**20


def arriving_rows(stream: BufferedIOBase, read: Callable[[Path], Rows]) -> Iterator[Rows]:
    """The whole lines that have come so far, each time read as a file with the stream's header."""
    header, rest, has_begun = b"", b"", False
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "stdin")
        while (more := stream.read1(_BYTES_AT_ONCE)) or rest:
            lines, end, rest = (rest + more).rpartition(b"\n") if more else (rest, b"\n", b"")
            if len(rest) > _LONGEST_LINE:
                raise KgzooError(f"stdin has a line of over {_LONGEST_LINE:,} bytes")
            lines += end
            if not has_begun:
                before, mark, _ = lines.partition(OPEN.encode())
                start = before.rfind(b"\n") + 1
                header, lines, has_begun = header + lines[:start], lines[start:], bool(mark)
            if lines.strip():
                path.write_bytes(header + lines)
                try:
                    yield read(path)
                except KgzooError as error:
                    raise KgzooError(str(error).replace(str(path), "stdin")) from None
    if not has_begun:
        raise KgzooError(f"stdin has no question; put {OPEN!r} in one slot of each line")


def answered_parts(
    parts: Iterator[Rows],
    check: Callable[[Rows], object],
    answer: Callable[[Rows], pd.DataFrame],
    columns: list[str],
) -> Iterator[pd.DataFrame]:
    """Tables with these `columns` and an `error`. A question that fails `check` gets one row."""
    done = 0
    for whole in parts:
        statements = [whole.row(index) for index in range(len(whole))]
        for first in range(0, len(statements), _QUESTIONS_AT_ONCE):
            questions = statements[first : first + _QUESTIONS_AT_ONCE]
            errors = dict(_errors(questions, check))
            good = np.array([index for index in range(len(questions)) if index not in errors])
            failed = statement_table(questions[index] for index in errors)
            tables = [
                failed.assign(question=np.array(list(errors), int), error=list(errors.values()))
            ]
            if len(good):
                answers = answer(Rows.of([questions[index] for index in good]))
                tables.append(answers.assign(question=good[answers["question"] - 1]))
            table = pd.concat([x for x in tables if len(x)] or tables[1:]).reindex(
                columns=[*columns, "error"]
            )
            table["question"] += done + 1
            if "support" in table:
                table["support"] = [x if isinstance(x, list) else [] for x in table["support"]]
            table = table.astype({"known": "boolean", "label": "str", "error": "str"})
            yield table.sort_values("question", kind="stable", ignore_index=True)
            done += len(questions)


def _errors(
    questions: list[list[str]], check: Callable[[Rows], object]
) -> Iterator[tuple[int, str]]:
    """All are checked at once, and one by one only if that fails."""
    try:
        check(Rows.of(questions))
    except KgzooError:
        for index, question in enumerate(questions):
            try:
                check(Rows.of([question]))
            except KgzooError as error:
                yield index, str(error)
