"""Reads the tasks and the samples of a run, and pairs them."""

import fnmatch
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from nsjudge.errors import InvalidInput
from nsjudge.evals import files
from nsjudge.evals.in_images.task import ImageTask, Sample
from nsjudge.evals.summary import count_of, short_list

_MOST_TEXT_MB = 64
_PLAIN_FILES = (".sh", ".patch", ".diff")


class ImageWorkload:
    """With `patterns`, only the tasks that match one count."""

    def __init__(
        self, kind: type[ImageTask], problems: Sequence[Path], patterns: Sequence[str]
    ) -> None:
        self.kind = kind
        self.samples: list[Sample] = []
        self.unknown = Counter[str]()
        self.unselected_samples = 0
        # Each task that was left out, with the reason.
        self.unrunnable: dict[str, str] = {}
        self._all: dict[str, ImageTask] = {}
        for path in problems:
            for task in kind.read(path):
                if self._all.setdefault(task.id, task) is not task:
                    raise files.invalid_record(str(path), f"the task {task.id} comes twice")
        if not self._all:
            raise InvalidInput(f"there is no task in {short_list(list(map(str, problems)))}")
        chosen = set() if patterns else set(self._all)
        for pattern in patterns:
            matching = {name for name in self._all if fnmatch.fnmatchcase(name, pattern)}
            if not matching:
                raise InvalidInput(f"--tasks: there is no task {pattern}")
            chosen |= matching
        self.tasks = {name: task for name, task in self._all.items() if name in chosen}

    def add_references(self) -> None:
        for name, task in self.tasks.items():
            if task.has_reference:
                self.samples.append(Sample(name, None, {self.kind.id_fields[0]: name}))

    def add_samples(self, paths: Sequence[Path], field: str | None, *, skip_unknown: bool) -> None:
        """A script or a patch is for the task that it is named like.

        If none is named so, each is for all tasks, where that makes sense.
        """
        is_named = any(path.stem in self._all for path in paths if path.suffix in _PLAIN_FILES)
        is_for_all = not is_named and (self.kind.shares_samples or len(self.tasks) == 1)
        for path in paths:
            if path.suffix in _PLAIN_FILES:
                found = self._from_plain_file(path, list(self.tasks) if is_for_all else [path.stem])
            else:
                found = self._from_records(path, field)
            for place, sample in found:
                if sample.task_id in self.tasks:
                    self.samples.append(sample)
                elif sample.task_id in self._all:
                    self.unselected_samples += 1
                elif skip_unknown:
                    self.unknown[sample.task_id] += 1
                else:
                    problem = (
                        f"there is no task {sample.task_id[:100]!r}; --skip-unknown leaves it out"
                    )
                    raise files.invalid_record(place, problem)

    def _from_records(self, path: Path, field: str | None) -> Iterator[tuple[str, Sample]]:
        for place, record in files.records([path]):
            # Agents often write one object, with the predictions under their instances' ids.
            is_keyed = record and all(isinstance(value, dict) for value in record.values())
            for key, row in record.items() if is_keyed else [(None, record)]:
                where = f"{place}, {key}" if key else place
                try:
                    yield where, self._sample(row, key, field)
                except ValueError as error:
                    raise files.invalid_record(where, error) from None

    def _from_plain_file(self, path: Path, names: list[str]) -> Iterator[tuple[str, Sample]]:
        if path.stat().st_size > _MOST_TEXT_MB << 20:
            raise files.invalid_record(str(path), f"is larger than {_MOST_TEXT_MB} MB")
        try:
            text = path.read_bytes().decode("utf-8-sig")
        except UnicodeError:
            raise files.invalid_record(str(path), "is not UTF-8: save it as UTF-8") from None
        for name in names:
            yield str(path), Sample(name, text, {self.kind.id_fields[0]: name, "file": str(path)})

    def _sample(self, row: files.Record, key: str | None, field: str | None) -> Sample:
        task_id = next((row[name] for name in self.kind.id_fields if name in row), key)
        if not isinstance(task_id, str):
            raise ValueError(f"a sample needs `{self.kind.id_fields[0]}`, as a string")
        names = [field] if field else self.kind.text_fields
        name = next((name for name in names if name in row), None)
        if name is None:
            raise ValueError(f"there is no `{names[0]}`; --field names another field")
        if name == "patch" and not field and "test_patch" in row:
            raise ValueError("this is an instance, not a prediction: --references grades those")
        if not isinstance(row[name], str | None):
            raise ValueError(f"`{name}` must be a string, not {str(row[name])[:40]}")
        if len(text := row[name] or "") > _MOST_TEXT_MB << 20:
            raise ValueError(f"`{name}` is larger than {_MOST_TEXT_MB} MB")
        return Sample(task_id, text, ({self.kind.id_fields[0]: key} if key else {}) | row)

    @property
    def sampled(self) -> dict[str, ImageTask]:
        return {sample.task_id: self.tasks[sample.task_id] for sample in self.samples}

    def leave_out(self, reasons: dict[str, str], *, is_allowed: bool) -> None:
        """Leaves out tasks that cannot run, or else refuses them."""
        if reasons and not is_allowed:
            name, reason = next(iter(reasons.items()))
            more = f" ({len(reasons) - 1:,} more cannot run)" if len(reasons) > 1 else ""
            raise InvalidInput(
                f"{name} {reason}{more}. --skip-unrunnable leaves such tasks out", "unrunnable_task"
            )
        self.unrunnable |= reasons
        self.samples = [sample for sample in self.samples if sample.task_id not in reasons]
        if not self.samples:
            why = "".join(f": {name} {reason}" for name, reason in list(reasons.items())[:1])
            raise InvalidInput(f"there is no sample to grade{why}")

    def missing(self) -> list[str]:
        sampled = self.sampled
        return [name for name in self.tasks if name not in sampled and name not in self.unrunnable]

    def gaps(self) -> list[str]:
        """Says in sentences what the score leaves out."""
        said, sampled = [], self.sampled
        if missing := self.missing():
            over = f"the score is over {len(sampled):,} of {len(self.tasks):,} tasks"
            said.append(f"{over}; no samples for {short_list(missing)}")
        if self.unknown:
            samples = count_of(self.unknown.total(), "sample")
            said.append(f"left out {samples} of unknown tasks: {short_list(list(self.unknown))}")
        if self.unrunnable:
            reasons = short_list([f"{name} {why}" for name, why in self.unrunnable.items()])
            said.append(f"left out {count_of(len(self.unrunnable), 'task')}: {reasons}")
        for caveat in sorted({caveat for task in sampled.values() for caveat in task.caveats}):
            names = [name for name, task in sampled.items() if caveat in task.caveats]
            said.append(f"tasks that {caveat}: {short_list(names)}")
        return said
