"""What light, a lens and a board's sensor do to a picture."""

import cv2
import numpy as np

from edgeseg.native.arrays import Array


def as_bytes(unit: Array) -> Array:
    """0..1 as 0..255."""
    return np.rint(255 * unit).astype(np.uint8)


def degraded(rgb: Array, random: np.random.Generator) -> Array:
    """Change colour and exposure, then add blur, sensor noise and JPEG blocks."""
    grey = np.tile([0.299, 0.587, 0.114], (3, 1))
    saturation = 0 if random.random() < 0.12 else np.exp(random.normal(0, 0.3))
    mix = np.eye(3) - grey
    if random.random() < 0.25:
        mix = mix[:, random.permutation(3)]
    cast = np.exp(random.normal(0, 0.06, (3, 1))) if saturation else 1
    rgb = cv2.transform(rgb, cast * (grey + saturation * mix))
    exposure = random.uniform(0.15, 0.6) if random.random() < 0.1 else random.uniform(0.75, 1.15)
    curve = exposure * np.linspace(0, 1, 256) ** np.exp(random.normal(0, 0.25))
    rgb = cv2.LUT(rgb, as_bytes(np.minimum(curve, 1)))
    if random.random() < 0.12:
        rgb = cv2.GaussianBlur(rgb, (0, 0), random.uniform(0.4, 1.1))
    if random.random() < 0.25:
        noise = random.standard_normal((*rgb.shape[:2], random.choice([1, 3, 3])), np.float32)
        rgb = np.clip(rgb + random.uniform(1, 12) * exposure * noise + 0.5, 0, 255).astype(np.uint8)
    if random.random() < 0.08:
        quality = [cv2.IMWRITE_JPEG_QUALITY, int(random.integers(35, 90))]
        rgb = cv2.imdecode(cv2.imencode(".jpg", rgb, quality)[1], cv2.IMREAD_COLOR)
    return rgb
