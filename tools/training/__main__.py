"""The training loop that every network shares."""

import argparse
from pathlib import Path

import cv2
import numpy as np
import torch
from tqdm import trange

from edgeseg.networks.weights import weights_path, write_weights
from tools import training
from tools.training.boundaries import Boundaries
from tools.training.edges import Edges, Mattes
from tools.training.objects import Selecting
from tools.training.optimiser import Optimiser

TASKS = {task.name: task for task in (Boundaries, Edges, Mattes, Selecting)}
SAVED_EVERY = 2000  # steps, so that a run that is cut short leaves something


def main() -> None:
    parser = argparse.ArgumentParser(description=training.__doc__)
    parser.add_argument("network", choices=TASKS)
    parser.add_argument("data", nargs="?", type=Path, default=Path("../shared/data"))
    parser.add_argument("-o", "--output", type=Path, help="a folder; default: the package's own")
    parser.add_argument("--steps", type=int, help="default: as many as the shipped weights had")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    torch.set_num_threads(1)  # the sums' order, and so the weights, would follow the thread count
    torch.set_flush_denormal(True)
    cv2.setNumThreads(1)
    torch.manual_seed(options.seed)
    random = np.random.default_rng(options.seed)
    task = TASKS[options.network]().to(memory_format=torch.channels_last)
    examples, steps = task.read_examples(options.data, random), options.steps or task.steps
    optimiser = Optimiser(task, steps)
    for step in (progress := trange(steps, mininterval=10)):
        loss = task.train().loss(examples, random)
        optimiser.learn(step, loss)
        progress.set_postfix(loss=loss.item(), refresh=False)
        if (steps - 1 - step) % SAVED_EVERY == 0:
            for network in filter(lambda each: hasattr(each, "export"), task.children()):
                path = weights_path(network.name)
                write_weights(network.export(), (options.output or path.parent) / path.name)


if __name__ == "__main__":
    main()
