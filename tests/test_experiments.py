"""The tool that reruns the papers' experiments."""

import numpy as np
import pytest

import edgeseg

pytest.importorskip("igraph")

from tools.experiments import baselines, noise
from tools.experiments.bench import Bench
from tools.experiments.framework import SETTINGS, coarse_maps


@pytest.fixture
def halves():
    truth = np.indices((108, 144))[1] >= 72
    grain = np.random.default_rng(0).integers(4, size=(108, 144, 3))
    return (np.where(truth[..., None], [200, 60, 40], [40, 90, 200]) + grain).astype(
        np.uint8
    ), truth


@pytest.mark.parametrize("name", ["egbis_p", "egbis_sp", "lpci_sp", "lv_sp", "sutp_fg"])
def test_a_baseline_groups_pixels_but_not_across_an_edge(name, halves):
    image, truth = halves
    options = {"method": getattr(baselines, name), "scale": 1, "merge": False}
    labels = edgeseg.run(image, **options).labels
    assert labels.max() <= 16
    assert not set(labels[truth]) & set(labels[~truth])
    np.testing.assert_array_equal(edgeseg.run(image, **options).labels, labels)


@pytest.mark.parametrize("method", SETTINGS)
def test_refining_a_kept_coarse_map_gives_the_whole_pipelines_result(method, halves):
    image, _ = halves
    for setting, coarse in zip(SETTINGS[method], coarse_maps(image, method, 0.4), strict=True):
        whole = edgeseg.run(image, method=setting, scale=0.4, merge=False, refine="paper").labels
        assert edgeseg.metrics.pri(edgeseg.refine(image, coarse, mode="paper"), whole) == 1


@pytest.mark.parametrize("add_noise", [noise.gaussian, noise.salt_and_pepper])
def test_noise_has_the_ratio_asked_for(add_noise, halves):
    image, _ = halves
    power = np.mean((add_noise(image, 10) - image.astype(float)) ** 2)
    assert 10 * np.log10(image.var() / power) == pytest.approx(10, abs=0.3)


def test_a_table_replaces_only_its_own(tmp_path):
    bench = Bench(tmp_path, tmp_path, 1)
    other = "\nText\n\n<!-- two -->\n\n| kept |\n"
    bench.page.write_text(f"<!-- one -->\n\n| old |\n| older |\n{other}")
    bench.table("one", ["A"], [[0.5]])
    assert bench.page.read_text() == f"<!-- one -->\n\n| A |\n| --- |\n| 0.500 |\n{other}"
