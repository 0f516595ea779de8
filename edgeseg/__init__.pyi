# The public names, one to a line. Type checkers read this file, and so does __init__.py.
from edgeseg import metrics as metrics
from edgeseg.api import plan as plan
from edgeseg.api import refine as refine
from edgeseg.api import run as run
from edgeseg.batch.running import run_many as run_many
from edgeseg.batch.task import BatchItem as BatchItem
from edgeseg.coarse.contour import Contour as Contour
from edgeseg.coarse.custom import Custom as Custom
from edgeseg.coarse.felzenszwalb import Felzenszwalb as Felzenszwalb
from edgeseg.coarse.gpb import GPb as GPb
from edgeseg.coarse.method import Linkage as Linkage
from edgeseg.coarse.method import Method as Method
from edgeseg.coarse.method import Regions as Regions
from edgeseg.coarse.method import WorkingImage as WorkingImage
from edgeseg.coarse.mglp import MGLP as MGLP
from edgeseg.coarse.multiscale_ncut import MultiscaleNCut as MultiscaleNCut
from edgeseg.coarse.ncut import NCut as NCut
from edgeseg.cost import Cost as Cost
from edgeseg.errors import BudgetError as BudgetError
from edgeseg.errors import EdgesegError as EdgesegError
from edgeseg.errors import ImageError as ImageError
from edgeseg.errors import MissingExtraError as MissingExtraError
from edgeseg.errors import OptionError as OptionError
from edgeseg.evaluation.report import Evaluation as Evaluation
from edgeseg.evaluation.runner import evaluate as evaluate
from edgeseg.memory.measure import CeilingError as CeilingError
from edgeseg.memory.measure import Measurement as Measurement
from edgeseg.memory.measure import measure as measure
from edgeseg.output.segmentation import Segmentation as Segmentation
from edgeseg.output.segmentation import load as load
from edgeseg.planning.plan import Plan as Plan
from edgeseg.planning.profile import Profile as Profile
from edgeseg.stream.stream import Stream as Stream
from edgeseg.tuning.report import Tuning as Tuning
from edgeseg.tuning.tune import tune as tune

__version__: str
