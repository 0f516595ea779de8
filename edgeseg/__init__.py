"""Segment camera photos on small boards inside a hard memory budget.

result = edgeseg.run("photo.jpg", profile="glass")
result.labels  # (H, W) uint16
"""

# Each name is imported on its first use: pytest loads this package into every run, for its plugin.
lazy from edgeseg import metrics as metrics
lazy from edgeseg.api import matte as matte
lazy from edgeseg.api import plan as plan
lazy from edgeseg.api import refine as refine
lazy from edgeseg.api import run as run
lazy from edgeseg.api import select as select
lazy from edgeseg.api import superpixels as superpixels
lazy from edgeseg.batch.running import run_many as run_many
lazy from edgeseg.batch.task import BatchItem as BatchItem
lazy from edgeseg.coarse.contour import Contour as Contour
lazy from edgeseg.coarse.custom import Custom as Custom
lazy from edgeseg.coarse.felzenszwalb import Felzenszwalb as Felzenszwalb
lazy from edgeseg.coarse.gpb import GPb as GPb
lazy from edgeseg.coarse.method import Linkage as Linkage
lazy from edgeseg.coarse.method import Method as Method
lazy from edgeseg.coarse.method import Regions as Regions
lazy from edgeseg.coarse.method import WorkingImage as WorkingImage
lazy from edgeseg.coarse.mglp import MGLP as MGLP
lazy from edgeseg.coarse.multiscale_ncut import MultiscaleNCut as MultiscaleNCut
lazy from edgeseg.coarse.ncut import NCut as NCut
lazy from edgeseg.cost import Cost as Cost
lazy from edgeseg.errors import BudgetError as BudgetError
lazy from edgeseg.errors import EdgesegError as EdgesegError
lazy from edgeseg.errors import ImageError as ImageError
lazy from edgeseg.errors import MissingExtraError as MissingExtraError
lazy from edgeseg.errors import OptionError as OptionError
lazy from edgeseg.evaluation.report import Evaluation as Evaluation
lazy from edgeseg.evaluation.runner import evaluate as evaluate
lazy from edgeseg.memory.measure import CeilingError as CeilingError
lazy from edgeseg.memory.measure import Measurement as Measurement
lazy from edgeseg.memory.measure import measure as measure
lazy from edgeseg.output.segmentation import Segmentation as Segmentation
lazy from edgeseg.output.segmentation import load as load
lazy from edgeseg.planning.plan import Plan as Plan
lazy from edgeseg.planning.profile import Profile as Profile
lazy from edgeseg.selection.selection import Selection as Selection
lazy from edgeseg.source.video import frames as frames
lazy from edgeseg.stream.stream import Stream as Stream
lazy from edgeseg.tuning.report import Tuning as Tuning
lazy from edgeseg.tuning.tune import tune as tune

__all__ = sorted(name for name in globals() if not name.startswith("_"))

lazy from edgeseg.version import VERSION as __version__  # isort: skip  # noqa: F401
