"""The least CPU time of five calls of each of a result's outputs, for a 12-megapixel array.

python tools/output_speed.py [--data ../shared/data]
"""

import argparse
import tempfile
import time
import timeit
from pathlib import Path

import numpy as np
from PIL import Image

import edgeseg


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default="../shared/data")
    photo = Image.open(parser.parse_args().data / "photos" / "12.2mp_red_car.jpg")
    result = edgeseg.run(np.asarray(photo), "glass")
    with tempfile.TemporaryDirectory() as folder:
        png, npz, pillow = (Path(folder, name) for name in ("a.png", "a.npz", "b.png"))
        calls = {
            "regions": result.regions,
            "regions(colour=False)": lambda: result.regions(colour=False),
            "mask": lambda: result.mask(1),
            "neighbours": result.neighbours,
            "overlay": result.overlay,
            "mean_colour": result.mean_colour,
            "stages": result.stages,
            "to_coco": result.to_coco,
            "save PNG": lambda: result.save(png),
            "Pillow's PNG, level 1": lambda: Image.fromarray(result.labels).save(
                pillow, compress_level=1
            ),
            "save NPZ": lambda: result.save(npz),
            "load PNG": lambda: edgeseg.load(png),
            "load NPZ": lambda: edgeseg.load(npz),
        }
        for name, call in calls.items():
            seconds = min(timeit.repeat(call, timer=time.process_time, repeat=5, number=1))
            print(f"{name:24}{1000 * seconds:6.1f} ms")
        print(f"PNG: {png.stat().st_size:,} bytes; Pillow's: {pillow.stat().st_size:,}")


if __name__ == "__main__":
    main()
