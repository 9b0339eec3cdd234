"""`train`: the engine's trainer, from Python."""

import json
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from graphfit._data.dataset import Dataset, StrPath, to_json
from graphfit._errors import Error, InputError
from graphfit._native import engine, one_job_at_a_time
from graphfit._run import Run, as_overrides

OnEpoch = Callable[[dict[str, Any]], object]


def train(
    config: Mapping[str, Any] | StrPath | None = None,
    *,
    data: Dataset | StrPath | None = None,
    target: str | None = None,
    overrides: Mapping[str, Any] | None = None,
    output: StrPath | None = None,
    on_epoch: OnEpoch | None = None,
    resume: bool = False,
    overwrite: bool = False,
    compare: bool = False,
    progress: bool | None = None,
) -> Run:
    """Does what `graphfit train` does, and returns the run. Other Python threads go on meanwhile.

    Ctrl-C, or an exception from `on_epoch`, saves a checkpoint and is then raised; `resume=True` goes on from there.

    Args:
        config: A dictionary or a YAML file. Without it, the one that `graphfit init` would write for the data.
        data: In place of the config's `data.path`.
        target: In place of `data.target`.
        overrides: Such as `{"train.epochs": 10}`.
        output: The run's folder. By default it is a new one under runs/.
        on_epoch: Gets a dictionary of the epoch's number, `train_loss`, validation scores and `is_best`.
        resume: Go on from the run's latest checkpoint, or start if there is none.
        overwrite: Replace an earlier run in `output`.
        compare: Also train without edges, to show what the graph earns.
        progress: Whether to show a bar; by default in a terminal or a notebook.
    """
    if not isinstance(data, Dataset | str | os.PathLike | None):
        raise InputError(f"data must be a Dataset or a path, but got a {type(data).__name__}. See Dataset.from_frames.")
    if not isinstance(config, Mapping | str | os.PathLike | None):
        raise InputError(
            f"config must be a dictionary or a file, but got a {type(config).__name__}. Pass data as data=."
        )
    if config is None and data is None:
        raise InputError("train needs a config, data, or both.")
    held = data._held if isinstance(data, Dataset) else None
    section: dict[str, Any] = {}
    if data is not None:
        section = {**data._options, "in_memory": True} if isinstance(data, Dataset) else {"path": os.path.abspath(data)}
    is_file = not isinstance(config, Mapping | None)
    with one_job_at_a_time:
        if config is None:
            reading = {key.removeprefix("data."): own for key, own in (overrides or {}).items() if key in _READING}
            text, changes = engine.first_config(held, to_json(section | reading), target), {}
        else:
            text = to_json(config) if isinstance(config, Mapping) else os.fspath(config)
            changes = _changes_for(section, _section_in(config))
            changes |= {} if target is None else {"data.target": target}
        changes |= dict(overrides or {}) | ({} if output is None else {"output": os.path.abspath(output)})
        name = Path(text).stem if is_file else target or "run"
        with _Watcher(on_epoch, progress).watching() as watcher:
            folder = engine.train(
                text, is_file, as_overrides(changes), held, name.replace("/", "-"), overwrite, resume, compare, watcher
            )
    return Run(folder, data if isinstance(data, Dataset) else None)


# `init` has to know these before it reads the data.
_READING = [
    f"data.{key}"
    for key in ("types", "missing", "repair", "exclude", "nodes", "edges", "split", "format", "tables", "examples")
]


def _section_in(config: Mapping[str, Any] | StrPath) -> Any:
    if isinstance(config, Mapping):
        return config.get("data")
    try:
        return json.loads(engine.yaml_to_json(Path(config).read_text(encoding="utf-8-sig"))).get("data")
    except (OSError, UnicodeError, AttributeError, InputError):
        return None  # the engine says what is wrong with it


def _changes_for(section: dict[str, Any], in_config: Any) -> dict[str, Any]:
    """The data takes the place of the config's, whose other keys come before the dataset's own."""
    given = in_config if isinstance(in_config, Mapping) else {}
    changes: dict[str, Any] = {
        f"data.{key}": None for key in ("path", "name", "generate", "format") if section and key in given
    }
    if "path" in section and "in_memory" in given:
        changes["data.in_memory"] = False
    for key, value in section.items():
        if key not in ("tables", "examples") and isinstance(value, Mapping) and isinstance(given.get(key), Mapping):
            changes[f"data.{key}"] = {**value, **given[key]}
        elif given.get(key) is None or key in ("path", "in_memory"):
            changes[f"data.{key}"] = value
    return changes


class _Watcher:
    """The engine tells it how training goes. Each answer is whether to stop."""

    def __init__(self, on_epoch: OnEpoch | None, progress: bool | None) -> None:
        self._on_epoch = on_epoch
        self._shows_bar = sys.stderr.isatty() or "ipykernel" in sys.modules if progress is None else progress
        self._bar: Any = None
        self._raised: BaseException | None = None

    def _interrupt(self, *_: object) -> None:
        if self._raised is not None or not self._has_started:
            raise KeyboardInterrupt
        self._raised = KeyboardInterrupt()

    @contextmanager
    def watching(self) -> Iterator["_Watcher"]:
        self._has_started = False
        is_ours = threading.current_thread() is threading.main_thread()
        is_ours = is_ours and signal.getsignal(signal.SIGINT) is signal.default_int_handler
        if is_ours:
            signal.signal(signal.SIGINT, self._interrupt)
        try:
            yield self
        except Error as stop:
            if self._raised is None or not str(stop).startswith("stopped"):
                raise
            if hasattr(self._raised, "add_note"):
                self._raised.add_note(f"graphfit {stop}".replace("--resume", "resume=True"))
        finally:
            if is_ours:
                signal.signal(signal.SIGINT, signal.default_int_handler)
            if self._bar is not None:
                self._bar.close()
        raised, self._raised = self._raised, None
        if raised is not None:
            try:
                raise raised
            finally:
                del raised  # or its traceback and this frame would keep each other, and the data

    def on_start(self, epochs: int) -> bool:
        self._has_started = True
        if self._bar is not None:  # of another seed or fold
            self._bar.close()
        if self._shows_bar:
            from tqdm.auto import tqdm

            layout = "{l_bar}{bar}| epoch {n:.1f} of {total} [{elapsed}<{remaining}{postfix}]"
            self._bar = tqdm(total=epochs, bar_format=layout)
        return self._raised is not None

    def on_step(self, epoch: int, step: int, steps: int) -> bool:
        if self._bar is not None:
            self._bar.update(min(epoch - 1 + step / steps, epoch - 1e-6) - self._bar.n)
        return self._raised is not None

    def on_epoch(self, report: str) -> bool:
        scores = {name: float("nan") if own is None else own for name, own in json.loads(report).items()}
        if self._bar is not None:
            self._bar.n = scores["epoch"]
            self._bar.set_postfix({name: own for name, own in scores.items() if isinstance(own, float)}, refresh=False)
            self._bar.update(0)
        try:
            if self._on_epoch is not None and self._raised is None:
                self._on_epoch(scores)
        except BaseException as error:
            self._raised = error
        return self._raised is not None
