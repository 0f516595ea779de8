"""Where an experiment gets its images, how it takes a measurement, and where its results go."""

import contextlib
import re
import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from matplotlib.figure import Figure
from PIL import Image

import edgeseg
from edgeseg.evaluation.datasets import Sample, load_dataset
from edgeseg.native.arrays import Array


@dataclass(frozen=True)
class Bench:
    """The data folder, the docs folder, and how many images of each set a sweep takes."""

    data: Path
    docs: Path
    images: int

    @property
    def page(self) -> Path:
        """The page whose tables are rewritten."""
        return self.docs / "experiments.md"

    def samples(self, dataset: str, split: str | None = None, times: int = 1) -> list[Sample]:
        """`times` the usual number of images, evenly spaced in order of name."""
        samples = load_dataset(self.data / dataset, split).samples
        count = min(self.images * times, len(samples))
        return [samples[index * len(samples) // count] for index in range(count)]

    def table(self, name: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
        """Print a table, and put it on the page in place of the one under `<!-- name -->`."""
        lines = [header, ["---"] * len(header), *rows]
        table = "".join(f"| {' | '.join(map(_cell, line))} |\n" for line in lines)
        print(table)
        old = re.compile(rf"(<!-- {name} -->\n\n)(\|.*\n)*")
        page, found = old.subn(lambda match: match[1] + table, self.page.read_text("utf-8"))
        if not found:
            raise LookupError(f"{self.page} has no <!-- {name} --> line: add one for this table.")
        self.page.write_text(page, "utf-8")

    @contextlib.contextmanager
    def figure(self, name: str, rows: int, columns: int, **sharing: Any) -> Iterator[Array]:
        """A (rows, columns) array of axes. The first one's labelled lines make the legend."""
        figure = Figure((2.9 * columns + 1.3, 2.3 * rows + 0.2), 90, layout="constrained")
        axes = figure.subplots(rows, columns, squeeze=False, **sharing)
        yield axes
        for each in axes.flat:
            each.grid(alpha=0.3)
        figure.legend(*axes[0, 0].get_legend_handles_labels(), loc="outside right upper")
        path = self.docs / "figures" / f"{name}.png"
        path.parent.mkdir(exist_ok=True)
        figure.savefig(path)
        Image.open(path).convert("RGB").quantize(128, Image.Quantize.FASTOCTREE).save(path)


class Price(NamedTuple):
    """The CPU time of a call, on all threads, and the resident memory that it added."""

    seconds: float
    mebibytes: float

    def __str__(self) -> str:
        memory = f"{self.mebibytes:.{1 if self.mebibytes < 10 else 0}f}"
        return f"{self.seconds:.{3 if self.seconds < 1 else 1}f} s, {memory} MiB"


def price(images: Sequence[Array], **options: Any) -> Price:
    """The mean time and the most memory of a warm `edgeseg.run`."""
    edgeseg.run(np.ascontiguousarray(images[0][:96, :96]), **(options | {"scale": 0.25}))
    seconds, memory = 0.0, 0
    for image in images:
        with edgeseg.measure() as used:
            start = time.process_time()
            edgeseg.run(image, **options)
            seconds += time.process_time() - start
        memory = max(memory, used.rss_bytes)
    return Price(seconds / len(images), memory / 2**20)


def _cell(value: object) -> str:
    return f"{value:.3f}" if isinstance(value, float) else str(value)
