import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array

from objatlas.core.errors import UsageError
from objatlas.segmentation import blob_distances
from objatlas.segmentation.blob_matching import BlobIndex, blob_scores
from objatlas.segmentation.blobs import Blobs

CELLS = np.indices((5, 10, 10)).reshape(3, -1)
STEPS = np.abs(CELLS[:, :, None] - CELLS[:, None])
BY_FACES = np.select([STEPS.sum(0) == 0, STEPS.sum(0) == 1], [1, 0.5])
BY_CORNERS = np.where(STEPS.max(0) <= 1, 0.5 ** STEPS.sum(0), 0)


def picture(count, seed):
    rng = np.random.default_rng(seed)
    colours = rng.dirichlet(np.full(500, 0.05), count) * (rng.random((count, 500)) < 0.5)
    colours /= colours.sum(axis=1, keepdims=True)
    tables = colours, rng.uniform(0, 0.2, (count, 2)), rng.dirichlet(np.ones(count)) * 0.9
    return Blobs(np.zeros((1, 1), int), *map(np.float32, tables))


def scores(one, other, *weights, **options):
    return blob_scores(
        one.colours, one.textures, other.colours, other.textures, *weights, **options
    )


@pytest.mark.parametrize(("paper", "matrix"), [(True, BY_FACES), (False, BY_CORNERS)])
def test_colours_are_compared_by_the_explicit_quadratic_form(paper, matrix, monkeypatch):
    monkeypatch.setattr(blob_distances, "_BLOCK", 4)
    one, other = picture(3, 0), picture(9, 1)
    g, h = one.colours, other.colours
    if not paper:
        g, h = (r / np.sqrt(np.diag(r @ matrix @ r.T))[:, None] for r in (g**0.5, h**0.5))
    gaps = g[:, None] - h
    expected = (gaps @ matrix * gaps).sum(axis=2)
    assert np.allclose(-2 * np.log(scores(one, other, 3, 0, paper=paper)), 3 * expected, atol=1e-5)


def test_no_score_exceeds_one_where_the_papers_form_is_negative():
    corner = CELLS.max(axis=0) < 2
    even, odd = ((corner & (CELLS.sum(axis=0) % 2 == parity))[None] / 4 for parity in (0, 1))
    assert (even - odd) @ BY_FACES @ (even - odd).T < 0 < np.linalg.eigvalsh(BY_CORNERS).min()
    plain = np.zeros((1, 2))
    assert blob_scores(even, plain, odd, plain, paper=True) == 1
    assert blob_scores(even, plain, odd, plain) < 0.99


def test_weights_scale_their_own_distances():
    one, other = picture(2, 0), picture(5, 1)
    squares = ((one.textures[:, None] - other.textures) ** 2).sum(axis=2)
    colour, texture = scores(one, other, 1, 0), scores(one, other, 0, 1)
    assert np.allclose(texture, np.exp(-25 * squares / 2))
    assert np.allclose(scores(one, other, 2, 0.5), colour**2 * texture**0.5)
    assert scores(one, other, 500, 1).min() > 0


@pytest.mark.parametrize("paper", [False, True])
def test_sparse_colours_score_the_same_and_are_left_unchanged(paper):
    one = picture(4, 0)
    sparse = csr_array(one.colours)
    found = blob_scores(one.colours, one.textures, sparse, one.textures, paper=paper)
    assert np.allclose(found, scores(one, one, paper=paper)) and np.allclose(np.diag(found), 1)
    assert (sparse.toarray() == one.colours).all()


@given(st.lists(st.integers(1, 6), min_size=1, max_size=5), st.integers(0, 99))
def test_the_index_agrees_with_scoring_picture_by_picture(counts, seed):
    query, pictures = picture(3, seed), [picture(n, seed + i) for i, n in enumerate(counts)]
    index = BlobIndex.of(pictures)
    whole, every, some = (
        index.match(query),
        index.match(query, [2, 0]),
        index.match(query, [2, 0], "any"),
    )
    for i, other in enumerate(pictures):
        table = scores(query, other)
        best = table.max(axis=1)
        assert (whole.blobs[:, i] == table.argmax(axis=1)).all()
        assert (every.blobs[:, i] == whole.blobs[[2, 0], i]).all()
        assert whole.blob_scores[:, i] == pytest.approx(best)
        assert every.scores[i] == pytest.approx(min(best[2], best[0]))
        assert some.scores[i] == pytest.approx(max(best[2], best[0]))
        both = np.average(best, 0, query.areas), np.average(table.max(axis=0), 0, other.areas)
        assert whole.scores[i] == pytest.approx(np.mean(both))


def test_a_picture_finds_itself_first_and_an_empty_index_nothing():
    pictures = [picture(4, seed) for seed in range(6)]
    matches = BlobIndex.of(pictures).match(pictures[3])
    assert matches.best(2)[0] == 3 and matches.scores[3] == pytest.approx(1)
    assert not BlobIndex.of([]).match(pictures[0]).best(5).size


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        *[({"chosen": chosen}, "blobs 0 to 2") for chosen in ([], [3], [-1], [0.5], 1)],
        ({"combine": "most"}, "all or any"),
        ({"colour_weight": -1}, "weights"),
        ({"texture_weight": np.nan}, "weights"),
        ({"colour_weight": 0, "texture_weight": 0}, "weights"),
    ],
)
def test_a_bad_query_is_refused(arguments, message):
    with pytest.raises(UsageError, match=message):
        BlobIndex.of([picture(2, 0)]).match(picture(3, 1), **arguments)


def test_tables_that_do_not_fit_are_refused():
    one = picture(3, 0)
    for counts in ([2], [3, 0]):
        with pytest.raises(UsageError, match="each picture needs"):
            BlobIndex(one.colours, one.textures, one.areas, counts)
    with pytest.raises(UsageError, match="500"):
        BlobIndex(one.colours[:, :64], one.textures, one.areas, [3])
