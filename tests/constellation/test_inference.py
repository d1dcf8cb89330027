"""The search and EM, on candidates drawn from known models."""

from dataclasses import replace
from itertools import combinations, product
from math import factorial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import logsumexp
from scipy.stats import multivariate_normal, norm, poisson

from objatlas.constellation.appearance import Modes
from objatlas.constellation.candidates import AREA, Candidates
from objatlas.constellation.clutter import Clutter
from objatlas.constellation.growth import Grower
from objatlas.constellation.mixture import Mixture, fit_mixture
from objatlas.constellation.model import Constellation, independent
from objatlas.constellation.search import NEVER, Effort
from objatlas.constellation.shape import Shape, pattern_bits
from objatlas.core.constellating import Design

EVERYTHING = Effort(keep=1400, margin=1e9, budget=10**9)
SHAPES = ["none", "translation", "scale", "affine"]
RATE, SIZE_DENSITY = 7.0, 0.4


def clutter(dimensions=2, kinds=1, rate=RATE):
    looks = Modes.around(np.zeros((1, dimensions)), 1.0)
    return Clutter(np.full(kinds, rate), looks, np.full(18, SIZE_DENSITY), False)


def random_model(rng, parts, invariance, sized=True, joint=False, modes=1, kinds=1, apart=0.0):
    mean, root = rng.normal(0, (2, 2, 0.3), (parts, 3)), rng.normal(0, 0.4, (3 * parts, 3 * parts))
    covariance = root @ root.T + 0.1 * np.eye(3 * parts)
    shape = Shape(mean, covariance, mean + rng.normal(0, 0.1, mean.shape), invariance, sized)
    looks = [Modes.around(rng.normal(size=(modes, 2)), 0.6) for _ in range(parts)]
    occurrence = independent(rng.uniform(0.4, 0.9, parts))
    occurrence = rng.dirichlet(np.ones(2**parts)) if joint else occurrence
    own_kinds = rng.integers(kinds, size=parts)
    return Constellation(own_kinds, tuple(looks), shape, occurrence, joint, apart)


def random_picture(rng, count, kinds=1):
    places = rng.uniform((0, 0, -0.7), (10, 10, 0.7), (count, 3))
    return Candidates.of(places, rng.normal(size=(count, 2)), rng.integers(kinds, size=count))


def by_the_paper(model, picture, hypothesis):
    """One hypothesis's log likelihood ratio, term by term; None if it is not allowed."""
    parts, shape, places = (
        [p for p, n in enumerate(hypothesis) if n >= 0],
        model.shape,
        picture.places,
    )
    rows = [hypothesis[p] for p in parts]
    if len(set(rows)) < len(rows) or (picture.kinds[rows] != model.kinds[parts]).any():
        return None
    for a, b in combinations(places[rows], 2):
        if np.hypot(*(a - b)[:2]) < model.apart * np.sqrt(np.exp(a[2]) * np.exp(b[2])):
            return None
    if any(not picture.segments[n, 0] & picture.segments[rows[0], 1] for n in rows[1:]):
        return None
    score = np.log(model.priors[sum(1 << p for p in parts)])
    for kind in set(model.kinds):
        total, taken = np.sum(picture.kinds == kind), np.sum(model.kinds[parts] == kind)
        score += poisson.logpmf(total - taken, RATE) - poisson.logpmf(total, RATE)
        score -= np.log(factorial(total) / factorial(total - taken))
    for p, n in zip(parts, rows, strict=True):
        look, modes = picture.looks[n], model.looks[p]
        densities = norm.pdf(look, modes.means, np.sqrt(modes.variances)).prod(1)
        score += np.log(modes.shares @ densities) - norm.logpdf(look).sum()
    axes = [0, 1] * (shape.invariance != "none") + [2] * shape.sized
    if len(parts) < 2 or not axes:
        return score
    scaled = shape.invariance in ("scale", "affine")
    zoom = np.exp(shape.gauge[parts[0], 2] - places[rows[0], 2]) if scaled else 1.0
    seen = ((places[rows[1:]] - places[rows[0]]) * (zoom, zoom, 1))[:, axes].ravel()
    pick = np.eye(shape.mean.size)
    to_seen = np.array([pick[3 * p + k] - pick[3 * parts[0] + k] for p in parts[1:] for k in axes])
    covariance = shape.covariance.copy()
    for row, col in product((0, 1), repeat=2) if shape.invariance == "affine" else ():
        direction = np.zeros_like(shape.mean)
        direction[:, row] = shape.gauge[:, col]
        covariance += np.outer(direction, direction)
    mean, covariance = to_seen @ shape.mean.ravel(), to_seen @ covariance @ to_seen.T
    each = (0 in axes) * np.log(AREA * zoom**2) - shape.sized * np.log(SIZE_DENSITY)
    return score + multivariate_normal.logpdf(seen, mean, covariance) + (len(parts) - 1) * each


@given(
    st.integers(0, 10**6),
    st.sampled_from([(1, 5), (2, 0), (2, 6), (3, 1), (3, 5), (4, 3)]),
    st.sampled_from(SHAPES),
    st.tuples(*[st.booleans()] * 4),
    st.integers(1, 2),
)
def test_the_search_equals_full_enumeration(seed, sizes, invariance, flags, kinds):
    rng, (parts, count), (sized, joint, apart, segmented) = (
        np.random.default_rng(seed),
        sizes,
        flags,
    )
    model = random_model(rng, parts, invariance, sized, joint, 2, kinds, 2.0 * apart)
    picture = random_picture(rng, count, kinds)
    if segmented:
        picture = replace(picture, segments=rng.integers(1, 8, (count, 2), np.uint64))
    scores = {h: by_the_paper(model, picture, h) for h in product(range(-1, count), repeat=parts)}
    ranked = sorted(((s, h) for h, s in scores.items() if s is not None), reverse=True)
    evidence = clutter(kinds=kinds).weigh(picture)
    total = logsumexp([score for score, _ in ranked])
    assert model.read(evidence, EVERYTHING).scores[0] == pytest.approx(total, abs=1e-4)
    for effort in (EVERYTHING, Effort(1, 1.0), Effort(5, 50.0), Effort(50, 3.0)):
        wanted = [(s, h) for s, h in ranked[: effort.keep] if s >= ranked[0][0] - effort.margin]
        found = model.read(evidence, effort).found
        assert found.scores[0, : len(wanted)] == pytest.approx([s for s, _ in wanted], abs=1e-4)
        assert (found.scores[0, len(wanted) :] == NEVER).all()
        assert scores[tuple(found.hypotheses[0, 0])] == pytest.approx(ranked[0][0], abs=1e-4)


def test_the_bound_saves_most_of_the_work_and_the_budget_holds():
    rng = np.random.default_rng(0)
    model, evidence = random_model(rng, 6, "scale"), clutter().weigh(random_picture(rng, 30))
    assert model.read(evidence, Effort()).found.scored[0] < 31**6 / 500
    assert model.read(evidence, Effort(budget=100)).found.scored[0] < 140


@pytest.mark.parametrize("invariance", SHAPES)
@pytest.mark.parametrize(
    ("members", "joint", "modes"), [(1, False, 1), (1, True, 2), (2, False, 2)]
)
def test_exact_em_never_lowers_the_likelihood(invariance, members, joint, modes):
    rng = np.random.default_rng(members + modes)
    pictures = Candidates.joined([random_picture(rng, count % 6) for count in range(30)])
    models = [random_model(rng, 3, invariance, True, joint, modes) for _ in range(members)]
    start = Mixture(tuple(models), np.full(members, 1 / members))
    effort = EVERYTHING._replace(keep=216)
    history = fit_mixture(start, clutter().weigh(pictures), 25, effort, -np.inf).history
    assert len(history) == 26
    assert np.diff(history).min() > -1e-6
    assert history[-1] > history[0] + 0.3


LAYOUT = np.array([[-2, -1, -0.9], [2, -1, -0.7], [0, 0.5, -1.1], [0, 2.5, -0.6]])
LOOKS = 2.2 * np.eye(8)[:4] - 1.5 * np.eye(8)[4:]


def planted(rng, present, linear=None):
    """The parts' candidates come first, in order."""
    zoom, places = rng.uniform(0.6, 1.4), LAYOUT + rng.normal(0, 0.06, LAYOUT.shape)
    places[:, :2] = zoom * places[:, :2] @ (np.eye(2) if linear is None else linear)
    places += (*rng.uniform(3, 7, 2), np.log(zoom))
    places = np.vstack([places[present], rng.uniform((0, 0, -1.5), (10, 10, 0), (20, 3))])
    looks = np.vstack(
        [(LOOKS + rng.normal(0, 0.6, LOOKS.shape))[present], rng.normal(size=(20, 8))]
    )
    return Candidates.of(places, looks)


def grown(present, **options):
    rng = np.random.default_rng(1)
    evidence = clutter(8, rate=20).weigh(Candidates.joined([planted(rng, row) for row in present]))
    model = Grower(evidence, Design(parts=4, modes=1, **options), rng).grow(centred=False).model
    order = [np.argmin([np.square(m.means - look).sum() for m in model.looks]) for look in LOOKS]
    return model, evidence, order


def test_a_planted_constellation_is_recovered():
    presence = np.array([0.9, 0.6, 0.8, 0.95])
    present = np.random.default_rng(0).random((150, 4)) < presence
    model, evidence, order = grown(present)
    assert sorted(order) == [0, 1, 2, 3]
    assert np.vstack([model.looks[p].means for p in order]) == pytest.approx(LOOKS, abs=0.25)
    assert model.presence[order] == pytest.approx(present.mean(0), abs=0.07)
    found = model.shape.mean[order]
    layout = (found - found.mean(0))[:, :2] / np.exp(found[:, 2].mean() - LAYOUT[:, 2].mean())
    assert layout == pytest.approx((LAYOUT - LAYOUT.mean(0))[:, :2], abs=0.15)
    rows = np.where(present, evidence.candidates.offsets[:-1, None] + present.cumsum(1) - 1, -1)
    reading = model.read(evidence, Effort())
    assert np.mean(reading.best[:, order] == rows) > 0.95
    # A missing part is placed where it would have been.
    alone = planted(np.random.default_rng(5), [True] * 4)
    hidden = clutter(8, rate=20).weigh(alone.where(np.arange(24) != 1))
    guess = model.places(hidden, model.read(hidden, Effort()))[0, order[1]]
    assert guess == pytest.approx(alone.places[1], abs=0.5)


def test_joint_occlusion_learns_which_parts_go_together():
    present = np.ones((120, 4), bool)
    present[::3, 2:] = False
    shares = {}
    for occlusion in ("independent", "joint"):
        model, _, order = grown(present, occlusion=occlusion)
        bits = pattern_bits(4)[:, order]
        shares[occlusion] = model.occurrence[bits[:, 2] != bits[:, 3]].sum()
    assert shares["joint"] < 0.05 < 0.35 < shares["independent"]


def test_each_shape_is_invariant_to_what_it_says():
    def score(model, linear, zoom=1.0, shift=0.0):
        picture = planted(np.random.default_rng(3), [True] * 4, linear).where(np.arange(24) < 4)
        places = picture.places * (zoom, zoom, 1) + (shift, shift, np.log(zoom))
        evidence = clutter(8, rate=20).weigh(replace(picture, places=places))
        # Against even clutter, a larger object's three free parts are less of a coincidence.
        return model.read(evidence, Effort()).scores[0] + 6 * np.log(zoom)

    scale, affine = (grown(np.ones((60, 4), bool), shape=name)[0] for name in ("scale", "affine"))
    assert score(scale, None, 1.7, 3.0) == pytest.approx(score(scale, None), abs=0.01)
    turned = np.array([[0.7, 0.7], [-0.4, 0.9]])
    assert score(scale, None) - score(scale, turned) > 8
    assert abs(score(affine, None) - score(affine, turned)) < 1.5


def test_modes_agree_with_scikit_learn():
    from sklearn.mixture import GaussianMixture

    rng = np.random.default_rng(0)
    looks = np.vstack([rng.normal(c, s, (400, 3)) for c, s in ((-3, 0.8), (3, 1.3))])
    peer = GaussianMixture(2, covariance_type="diag", random_state=0).fit(looks)
    modes = Modes.around(np.array([[-1.0, 0, 0], [1, 0, 0]]), 1.0)
    for _ in range(20):
        modes = modes.refitted(looks, np.ones(len(looks)))
    assert modes.log_density(looks) == pytest.approx(peer.score_samples(looks), abs=0.01)
