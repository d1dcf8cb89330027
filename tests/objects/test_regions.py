import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from makers import clouds, scene
from PIL import Image

from objatlas.core.boxes import box_around
from objatlas.core.types import Survey
from objatlas.imaging.masks import mask_box, pack_mask, paint_mask, unpack_mask
from objatlas.metrics.detection import mask_overlap
from objatlas.numeric.groups import unit_rows
from objatlas.objects import proposals
from objatlas.objects.backdrop import find_backdrop, things_on
from objatlas.objects.candidates import candidate_regions
from objatlas.objects.choice import Examples, choose
from objatlas.objects.objectness import gather_clues
from objatlas.objects.outline import Tracer

GRID = 12, 14
LOOKS = unit_rows(np.random.default_rng(0).normal(size=(4, 32)).astype(np.float32))


def planted(labels, focus, seed=0):
    """Patches that attend to those with their own label, which also gives their look."""
    rng, labels = np.random.default_rng(seed), labels.ravel()
    attention = np.where(labels[:, None] == labels, 1, 0.002) * rng.uniform(0.5, 1, (168, 168))
    attention = (attention / attention.sum(1, keepdims=True)).astype(np.float32)
    patches = unit_rows(LOOKS[labels] + rng.normal(0, 0.03, (168, 32)).astype(np.float32))
    roots = np.sqrt(attention)
    return Survey(GRID, patches, np.array(focus, np.float32)[labels], attention, roots @ roots.T)


def propose(survey, length):
    noise = np.random.default_rng(0).integers(0, 256, (168, 196, 3), np.uint8)  # no plain backdrop
    return proposals.propose(survey, noise, length)


def two_things():
    labels = np.zeros(GRID, int)
    labels[2:6, 2:6], labels[5:10, 6:11] = 1, 2  # They touch.
    return labels


def chosen_masks(proposals, merits):
    return [proposals.membership(n) > 0.5 for n in choose(proposals, merits)[0]]


def test_planted_things_are_found_and_the_ground_is_not():
    labels = two_things()
    proposals = propose(planted(labels, [0.05, 1, 1]), 200)[1]
    found = sorted(chosen_masks(proposals, proposals.merits_alone()), key=np.sum)
    np.testing.assert_array_equal(found, [labels == 1, labels == 2])


def test_a_featureless_picture_has_no_object():
    proposals = propose(planted(np.zeros(GRID, int), [1]), 200)[1]
    assert chosen_masks(proposals, proposals.merits_alone()) == []


def test_the_collection_overrules_a_picture_that_attends_to_the_wrong_thing():
    labels = two_things()
    misled = propose(planted(labels, [0.05, 0.1, 1]), 200)
    # Elsewhere, the first look is the figure and the second a ground.
    others = [propose(planted(np.where(labels == 1, 1, 2), [0, 1, 0.05], s), 200) for s in range(9)]
    halves, proposals = zip(misled, *others, strict=True)
    together = Examples.fit(np.array(halves), proposals).merits(misled[1], own=0)
    np.testing.assert_array_equal(chosen_masks(misled[1], misled[1].merits_alone())[0], labels == 2)
    np.testing.assert_array_equal(chosen_masks(misled[1], together)[0], labels == 1)


def test_clues_equal_their_definitions():
    survey = planted(two_things(), [0.05, 1, 1])
    regions = candidate_regions(survey.affinity, GRID)
    clues, paid = gather_clues(regions, survey), survey.attention
    for number, region in enumerate(regions):
        closure = paid[region][:, region].sum(1).mean()
        exchanges = [0.8]
        for part in regions:
            if (
                not (part & ~region).any()
                and 0.2 * region.sum() <= part.sum() <= 0.8 * region.sum()
            ):
                pairs = (part, region & ~part), (region & ~part, part)
                exchanges.append(
                    sum(paid[a][:, b].sum() / paid[a][:, region].sum() for a, b in pairs)
                )
        assert clues.closure[number] == pytest.approx(closure, abs=1e-4)
        assert clues.cohesion[number] == pytest.approx(min(exchanges) / (1.1 - closure), abs=2e-3)


def test_an_outline_follows_edges_and_parts_separate_things():
    image, _, true = scene(["ball", "house", "flower"], 0)
    coverage = np.asarray(Image.fromarray(true).convert("F").resize((20, 15), Image.Resampling.BOX))
    membership = (coverage > 25).astype(np.float32)  # too large, as the model's regions are
    masks = Tracer(image, membership.shape).trace(membership)
    canvas = np.zeros_like(true)
    for mask in masks:
        paint_mask(canvas, mask)
    assert len(masks) == 3
    assert mask_overlap(np.kron(membership, np.ones((12, 12))) > 0, true) < 0.75
    assert mask_overlap(canvas, true) > 0.9


def test_things_on_a_shaded_backdrop_are_found_and_a_photograph_has_none():
    image, _, true = scene(["ball", "ball", "house"], 3)
    backdrop = find_backdrop(np.asarray(image))
    assert mask_overlap(~backdrop, true[::2, ::2]) > 0.8
    assert len(things_on(backdrop, (12, 16))) == 3
    photograph = np.dstack([clouds(0)] * 3)
    assert find_backdrop(photograph) is None
    with_margin = np.pad(photograph, ((20, 20), (20, 20), (0, 0)), constant_values=255)
    assert not len(things_on(find_backdrop(with_margin), (12, 12)))


@given(arrays(bool, (9, 14)).filter(np.any), st.integers(14, 300), st.integers(9, 300))
def test_a_stored_mask_fills_exactly_its_box(mask, width, height):
    canvas = np.zeros((height, width), bool)
    paint_mask(canvas, unpack_mask(pack_mask(mask)))
    assert box_around(canvas) == mask_box(mask, (width, height))
