import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pictures import assert_well_formed, connected_components, picture, scene
from PIL import Image
from scipy.ndimage import (
    binary_dilation,
    distance_transform_edt,
    gaussian_filter,
    maximum_filter,
    minimum_filter,
)
from scipy.ndimage import label as connected
from scipy.sparse import coo_array
from scipy.sparse.csgraph import minimum_spanning_tree

import edgeseg
from edgeseg.refinement import band, band_graph, cascade, paper
from edgeseg.refinement.nearest import enlarge
from edgeseg.refinement.propagator import label_of, seed
from edgeseg.structures.counting_sort import Sorting


def textbook_kruskal(edges, seeds, nodes):
    """Algorithm 1 with its virtual nodes. Edges are (weight, u, v); seeds are {node: label}."""
    sets = {node: {node} for node in [*range(nodes), *(-label for label in seeds.values())]}
    virtual_edges = [(-1, node, -label) for node, label in seeds.items()]
    for _, u, v in sorted(virtual_edges + edges, key=lambda edge: edge[0]):
        if sets[u] is not sets[v] and (min(sets[u]) >= 0 or min(sets[v]) >= 0):
            joined = sets[u] | sets[v]
            sets.update(dict.fromkeys(joined, joined))
    return np.array([max(0, -min(sets[node])) for node in range(nodes)])


def pixel_edges(luminance, uncertain):
    height, width = luminance.shape
    return [
        (abs(int(luminance[y, x]) - int(luminance[v, u])), y * width + x, v * width + u)
        for y, x in np.ndindex(height, width)
        for v, u in [(y, x + 1), (y + 1, x - 1), (y + 1, x), (y + 1, x + 1)]
        if v < height and 0 <= u < width and (uncertain[y, x] or uncertain[v, u])
    ]


@st.composite
def problems(draw):
    rng = np.random.default_rng(draw(st.integers(0, 9999)))
    shape = draw(st.integers(1, 10)), draw(st.integers(1, 10))
    uncertain = rng.random(shape) < 0.75
    uncertain[0, 0] = False
    luminance = rng.integers(0, draw(st.sampled_from([3, 256])), shape, np.uint8)
    return luminance, uncertain, rng.integers(1, 4, shape, np.uint16)


@given(problems())
def test_the_propagator_is_algorithm_1(problem):
    luminance, uncertain, labels = problem
    seeds = {int(node): int(labels.flat[node]) for node in np.flatnonzero(~uncertain)}
    expected = textbook_kruskal(pixel_edges(luminance, uncertain), seeds, labels.size)
    paper.propagate(luminance, uncertain, labels)
    assert np.array_equal(labels.ravel(), expected)


@given(problems())
def test_the_papers_two_constraints(problem):
    luminance, uncertain, before = problem
    labels = before.copy()
    paper.propagate(luminance, uncertain, labels)
    assert np.array_equal(labels[~uncertain], before[~uncertain])
    regions = connected_components(uncertain)
    for region in (regions == number for number in range(1, regions.max() + 1)):
        rim = binary_dilation(region, np.ones((3, 3))) & ~region
        assert set(labels[region]) <= set(before[rim])


@given(problems())
def test_only_edges_of_the_minimum_spanning_tree_matter(problem):
    luminance, uncertain, labels = problem
    edges = np.array(pixel_edges(luminance, uncertain), int).reshape(-1, 3)
    untied = 1 + edges[:, 0] * len(edges) + np.arange(len(edges))
    tree = minimum_spanning_tree(coo_array((untied, edges[:, 1:].T), (labels.size,) * 2)).tocoo()
    seeds = {int(node): int(labels.flat[node]) for node in np.flatnonzero(~uncertain)}
    tree_edges = list(zip(tree.data, tree.row.tolist(), tree.col.tolist(), strict=True))
    paper.propagate(luminance, uncertain, labels)
    assert np.array_equal(labels.ravel(), textbook_kruskal(tree_edges, seeds, labels.size))


def test_paper_mode_from_end_to_end():
    grey, truth = scene(36, 48, seed=1)[0][..., 1], scene(12, 16, seed=1)[1] % 2 + 1
    cells = maximum_filter(truth, 5) != minimum_filter(truth, 5)
    uncertain, nearest = (np.kron(each, np.ones((3, 3), int)) for each in (cells, truth))
    seeds = {int(node): int(nearest.flat[node]) for node in np.flatnonzero(uncertain == 0)}
    expected = textbook_kruskal(pixel_edges(grey, uncertain), seeds, grey.size)
    assert np.array_equal(edgeseg.refine(grey, truth, mode="paper").ravel(), expected)


@given(st.integers(0, 9999))
def test_the_cascades_propagator_is_kruskal(number):
    rng, nodes = np.random.default_rng(number), 40
    edges = rng.integers(0, nodes, (80, 2), np.uint32)
    colours, prior = rng.integers(0, 30, (nodes, 4), np.uint8), rng.integers(1, 3, nodes, np.int32)
    differences = abs(np.diff(colours[edges, :3].astype(int), axis=1)).sum(axis=(1, 2))
    weights = (1 + differences // 2) * (np.diff(prior[edges])[:, 0] != 0)
    seeds = dict(enumerate(prior[:6].tolist()))
    expected = textbook_kruskal(np.column_stack([weights, edges]).tolist(), seeds, nodes)
    parent = np.array([seed(seeds.get(node, 0)) for node in range(nodes)], np.int32)
    graph = band_graph.Graph(prior, prior, parent, prior, np.empty((0, 4), np.int32), edges)
    band_graph.propagate(graph, 80, colours, np.empty(80, np.uint16), Sorting.empty(256, 80))
    assert [label_of(parent.astype(int), node) for node in range(nodes)] == expected.tolist()


@given(st.integers(0, 9999), st.sampled_from([1, 2]), st.integers(7, 24), st.integers(7, 24))
def test_the_flood_stays_in_the_prior_and_leaves_kruskal_all_else(number, split, height, width):
    rng, labels = np.random.default_rng(number), np.empty((height, width), np.uint16)
    enlarge(rng.integers(1, 4, (3, 3), np.int32), labels, split)
    work, window = cascade.Workspace(labels.shape, False), band.Window(0, -(-height // split))
    count = band.mark_band(labels, split, window, band.flag_rows(width), work.row, work.band)
    graph, cells, children = work.graph, work.band[:count], count * split**2
    band_graph.build_graph(labels, band.Step(split, split), cells, graph)
    graph.prior[:children] = rng.integers(1, 4, children)
    edges = graph.edges[: band_graph.flood(graph, count, split, work.sorting.order)]

    # The same by pixels: each has its certain cell's label, or is a child with a prior.
    rows, columns = np.indices(labels.shape) // split
    prior, nodes = labels[rows * split, columns], np.full(labels.shape, -1)
    for node in range(children):
        (row, column), child = cells[node // split**2, :2], node % split**2
        y, x = row * split + child // 2, column * split + child % 2
        if y < height and x < width:
            prior[y, x], nodes[y, x] = graph.prior[node], node
    is_free = (nodes >= 0) & (graph.parent[nodes] == seed(0))
    for label in (1, 2, 3):
        pieces = connected(prior == label)[0]
        is_seeded = np.isin(pieces, pieces[(prior == label) & (nodes < 0)])
        assert np.array_equal(
            (nodes >= 0) & (graph.parent[nodes] == seed(label)), is_seeded & (nodes >= 0) & ~is_free
        )
    expected = []
    for one, other in ((np.s_[:-1], np.s_[1:]), (np.s_[:, :-1], np.s_[:, 1:])):
        ends = [np.where(nodes >= 0, nodes, -prior.astype(int))[end] for end in (one, other)]
        expected += np.sort(np.stack(ends, -1)[is_free[one] | is_free[other]]).tolist()
    listed = np.where(edges < children, edges.astype(int), -graph.prior[edges])
    assert sorted(np.sort(listed).tolist()) == sorted(expected)


def errors(image, truth, shrink, mode):
    """Wrong pixels in that mode and by nearest neighbour, from an exact coarse mask."""
    size = round(truth.shape[1] / shrink), round(truth.shape[0] / shrink)
    small = Image.fromarray(truth).convert("L").resize(size, Image.Resampling.BOX)
    coarse = np.asarray(small) > 127
    return [(edgeseg.refine(image, coarse, mode=m) != truth).sum() for m in (mode, "nearest")]


both_modes = pytest.mark.parametrize("mode", ["learned", "cascade"])


@both_modes
@pytest.mark.parametrize("shrink", [2, 3, 3.6, 5, 6, 7, 8, 11.3, 15])
def test_boundaries_are_closer_than_nearest_neighbours(shrink, mode):
    truth = scene(800, 1000, seed=2)[1] < 2
    texture = np.random.default_rng(0).integers(0, 30, (*truth.shape, 3), np.uint8)
    equally_bright = np.where(truth[..., None], [200, 60, 60], [60, 131, 60]).astype(np.uint8)
    refined, nearest = errors(equally_bright + texture, truth, shrink, mode)
    assert refined <= 0.2 * nearest
    soft = gaussian_filter(truth * 30.0, 6).astype(np.uint8)[..., None] + texture // 6
    for ground in (soft, texture // 3, np.zeros_like(texture)):
        refined, nearest = errors(ground, truth, shrink, mode)
        assert refined <= (
            nearest if shrink > 2 else 1.2 * nearest
        )  # at 2, both are within a pixel


@both_modes
def test_a_level_horizon_is_found_exactly(mode):
    truth = np.broadcast_to((np.arange(400) > 202)[:, None], (400, 6000))
    assert errors(truth * np.uint8(200), truth, 16, mode)[0] == 0


@pytest.mark.parametrize("shrink", [3, 6.2, 8, 10.7])
def test_straight_edges_are_found_across_seams_and_round_corners(shrink):
    truth = np.zeros((1500, 1900), bool)
    truth[301:1173, 277:1602] = True
    assert errors(truth * np.uint8(200), truth, shrink, "cascade")[0] <= 44  # of 4,400 round it
    assert errors(truth * np.uint8(200), truth, shrink, "learned")[0] == 0


@pytest.mark.parametrize("shrink", [4, 8, 13.5])
@pytest.mark.parametrize("colours", [(0, 200), ((200, 60, 60), (60, 131, 60)), (100, 120)])
def test_drawn_discs_and_slopes_are_exact(shrink, colours):
    y, x = np.ogrid[:600, :700]
    for truth in (np.hypot(y - 301.3, x - 353) < 221, y > 0.31 * x + 100):
        image = np.where(truth[..., None], *colours).astype(np.uint8)
        assert errors(image, truth, shrink, "learned")[0] == 0


@both_modes
@pytest.mark.parametrize("turn", range(4))
def test_no_spur_runs_along_a_soft_edge_from_a_junction(mode, turn):
    """The blend of two regions has the colour of a third, which must not run along between them."""
    y, x = np.mgrid[:192, :192]
    truth = np.rot90(np.where(x > 101, 2, y > 98 + 0.02 * x), turn)
    image = gaussian_filter(np.array([40.0, 220, 130])[truth], 1.5).astype(np.uint8)
    refined = edgeseg.refine(image, truth[8::16, 8::16], mode=mode)
    assert distance_transform_edt(truth != 2)[refined == 2].max() <= (
        5 if mode == "learned" else 24
    )


def test_the_networks_lead_run_when_there_is_time_and_segments_stay_whole():
    image, _ = scene(900, 1200)
    assert edgeseg.plan(image, "glass").refine == "cascade"
    assert edgeseg.plan(image, "glass", max_time="60s", weights=False).refine == "cascade"
    assert edgeseg.plan(image, "glass", max_time="60s", refine="cascade").refine == "cascade"
    result = edgeseg.run(image, "glass", max_time="60s", n_segments=30)
    assert result.plan.refine == result.cut(5).plan.refine == "learned" and result.n_segments == 30
    assert_well_formed(result)


def test_segments_one_cell_thin_survive():
    coarse = np.zeros((20, 30), np.int8)
    coarse[3:17, 4], coarse[10, 10] = 1, 2
    coarse[np.arange(3, 13), np.arange(15, 25)] = 3
    for image in (picture("flat", 160, 240), picture("noise", 160, 240)):
        assert connected_components(edgeseg.refine(image, coarse, mode="cascade") + 1).max() == 4
        for mode in ("learned", "cascade"):
            refined = edgeseg.refine(image, coarse, mode=mode)
            assert set(np.unique(refined)) == {0, 1, 2, 3}
            upright, diagonal = (np.ptp(np.nonzero(refined == label)[0]) for label in (1, 3))
            assert upright > 80 and diagonal >= 56  # each end may lose a cell and a half


@pytest.mark.parametrize("mode", ["learned", "cascade", "paper", "nearest"])
@pytest.mark.parametrize(
    "values",
    [np.array([False, True]), np.array([-7, 2**40]), np.uint16([65535, 0]), np.float32([0, 3])],
)
def test_refine_keeps_the_values_and_dtype(values, mode):
    coarse = values[np.arange(12)[None].repeat(10, axis=0) // 6]
    expected = coarse.repeat(7, axis=0).repeat(3, axis=1)
    refined = edgeseg.refine((expected == values[1]) * np.uint8(200), coarse, mode=mode)
    assert refined.dtype == values.dtype
    assert np.array_equal(refined, expected)
