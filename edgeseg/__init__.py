"""Segment camera photos on small boards inside a hard memory budget.

result = edgeseg.run("photo.jpg", profile="glass")
result.labels  # (H, W) uint16
"""

from edgeseg import metrics
from edgeseg.api import plan, refine, run
from edgeseg.batch.running import run_many
from edgeseg.batch.task import BatchItem
from edgeseg.coarse.contour import Contour
from edgeseg.coarse.custom import Custom
from edgeseg.coarse.felzenszwalb import Felzenszwalb
from edgeseg.coarse.gpb import GPb
from edgeseg.coarse.mglp import MGLP
from edgeseg.coarse.multiscale_ncut import MultiscaleNCut
from edgeseg.coarse.ncut import NCut
from edgeseg.errors import BudgetError, EdgesegError, ImageError, MissingExtraError, OptionError
from edgeseg.evaluation.report import Evaluation
from edgeseg.evaluation.runner import evaluate
from edgeseg.memory.measure import CeilingError, Measurement, measure
from edgeseg.output.segmentation import Segmentation, load
from edgeseg.planning.plan import Plan
from edgeseg.planning.profile import Profile
from edgeseg.stream.stream import Stream
from edgeseg.tuning.report import Tuning
from edgeseg.tuning.tune import tune
from edgeseg.version import VERSION

__version__ = VERSION
__all__ = [
    "MGLP",
    "BatchItem",
    "BudgetError",
    "CeilingError",
    "Contour",
    "Custom",
    "EdgesegError",
    "Evaluation",
    "Felzenszwalb",
    "GPb",
    "ImageError",
    "Measurement",
    "MissingExtraError",
    "MultiscaleNCut",
    "NCut",
    "OptionError",
    "Plan",
    "Profile",
    "Segmentation",
    "Stream",
    "Tuning",
    "evaluate",
    "load",
    "measure",
    "metrics",
    "plan",
    "refine",
    "run",
    "run_many",
    "tune",
]
