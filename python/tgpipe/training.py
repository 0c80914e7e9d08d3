"""Training and evaluation."""

import contextlib
import filecmp
import html
import json
import shutil
import tempfile
from collections.abc import Callable, Iterator
from ctypes import byref, c_void_p
from pathlib import Path
from typing import Any

from ._context import Communicator, Context, EpochCallback, logger
from ._files import PathLike, TemporaryFolder, absolute
from ._library import Error, OptionSet, Table, encode, library
from ._options import option_list
from ._tables import Frame
from .dataset import Dataset
from .predictor import Predictor


class Run:
    """The run folder `path`, and its summary.json. A run stands for its path wherever one is taken, and a
    notebook shows its report."""

    def __init__(self, path: PathLike) -> None:
        self.path = absolute(path)
        self._folder: TemporaryFolder | None = None
        try:
            self.summary: dict[str, Any] = json.loads((self.path / "summary.json").read_bytes())
        except (OSError, ValueError) as fault:
            raise Error(f"{path} is not a run folder: {fault}") from None

    def predictor(self, **options: Any) -> Predictor:
        return Predictor(self, **options)

    def __fspath__(self) -> str:
        return str(self.path)

    def __repr__(self) -> str:
        return f"tgpipe.Run({str(self.path)!r})"

    def _repr_html_(self) -> str:
        page = html.escape((self.path / "report.html").read_text("utf-8"))
        return f'<iframe sandbox srcdoc="{page}" style="width:100%;height:48em;border:0"></iframe>'


def _result(context: Context, function: Callable[..., int], *arguments: object) -> dict[str, Any]:
    result = c_void_p()
    try:
        context.call(function, context.handle, *arguments, byref(result))
        return dict(json.loads(library.tgpipe_result_json(result)))
    finally:
        library.tgpipe_result_destroy(result)


def _has_checkpoint(folder: Path) -> bool:
    return any((folder / name).exists() for name in ("last.h5", "previous.h5", "best.h5"))


@contextlib.contextmanager
def _lasting(data: Dataset, folder: Path) -> Iterator[Path]:
    """A run reads its data set for as long as it is used, so it gets a copy of a temporary one. Its folder
    must start empty, so it trains on a link that then goes; a run looks in its folder for a file that has
    gone."""
    copy, partial = folder / "data.h5", folder / "data.h5.partial"
    if not data.is_temporary or (_has_checkpoint(folder) and not copy.exists()):
        yield data.path  # which the library compares with that of any run that is there
    elif copy.exists():
        if not filecmp.cmp(data.path, copy, shallow=False):
            raise Error(f"{folder} holds another data set, {copy.name}; choose another `output`")
        yield copy
    else:
        with tempfile.TemporaryDirectory(dir=data.path.parent) as links:
            link = Path(links) / copy.name
            link.hardlink_to(data.path)
            try:
                yield link
            finally:
                if _has_checkpoint(folder):
                    shutil.copyfile(link, partial).rename(copy)


def _run(
    learn: Callable[[Context, Path, Path], object],
    data: Dataset | Frame,
    output: PathLike | None,
    context: Context,
) -> Run:
    with contextlib.closing(context):
        if not isinstance(data, Dataset):
            data = Dataset(data, comm=context.comm, progress=context.is_shown)
        temporary = None
        if output is None:
            temporary = TemporaryFolder("a run", context.comm)
            output = temporary.path
        folder = absolute(output)
        try:
            with _lasting(data, folder) as path:
                learn(context, path, folder)
        except BaseException:
            if context.was_stopped and _has_checkpoint(folder) and not context.rank:
                logger.warning("stopped; to go on, give output=%r and resume=True", str(folder))
                if temporary:
                    temporary.keep()
            raise
    run = Run(folder)
    run._folder = temporary
    return run


def train(
    data: Dataset | Frame,
    *,
    output: PathLike | None = None,
    on_epoch: EpochCallback | None = None,
    comm: Communicator = None,
    progress: bool = True,
    **options: object,
) -> Run:
    """Trains a model as `tgpipe train` does, whose flags are the other keywords. Without `output`, the run
    folder is temporary, and lasts as long as the run and its predictors.

    `on_epoch` is given each epoch, as the summary lists it. An exception that it raises, or Ctrl-C, ends
    training at a checkpoint, from which `resume=True` goes on; the folder is then kept in any case.
    """

    def learn(context: Context, path: Path, folder: Path) -> object:
        given = option_list(OptionSet.TRAIN, options | {"output": folder})
        return _result(context, library.tgpipe_train, Table(path=encode(path)), given)

    return _run(learn, data, output, Context(comm, progress, on_epoch))


def stream(
    data: Dataset | Frame,
    *,
    output: PathLike | None = None,
    comm: Communicator = None,
    progress: bool = True,
    **options: object,
) -> Run:
    """Trains on the data's first share, and then scores and learns from each later increment in turn, as
    `tgpipe stream` does. Otherwise it is like `train`."""

    def learn(context: Context, path: Path, folder: Path) -> object:
        given = option_list(OptionSet.STREAM, options | {"output": folder})
        return _result(context, library.tgpipe_stream, encode(path), given)

    return _run(learn, data, output, Context(comm, progress))


def evaluate(
    run: PathLike, *, comm: Communicator = None, progress: bool = True, **options: object
) -> dict[str, Any]:
    """Tests a run's model, and gives what `tgpipe eval --json` prints. The other keywords are its flags."""
    with contextlib.closing(Context(comm, progress)) as context:
        given = option_list(OptionSet.EVALUATE, options)
        return _result(context, library.tgpipe_evaluate, encode(absolute(run)), given)
