import numpy as np
import pytest
from pycocotools import mask as coco_masks
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from objatlas.imaging.masks import coco_mask
from objatlas.metrics.detection import Comparison, detection_scores, mask_overlap


def random_picture(rng):
    corners = rng.uniform(0, 40, (rng.integers(5), 2))
    true = np.hstack([corners, corners + rng.uniform(25, 60, corners.shape)])
    found = np.vstack([true, true, [[0, 0, 50, 50]]])
    found = rng.permutation(found + rng.uniform(-11, 11, found.shape))[: rng.integers(7)]
    ignored = rng.random(len(true)) < 0.3
    scores = np.sort(rng.random(len(found)).round(1))[::-1]  # with ties
    return Comparison(found, scores, true, ignored, ignored & (rng.random(len(true)) < 0.5))


def by_pycocotools(pictures):
    def entry(image, box, **more):
        return {"image_id": image, "category_id": 1, "bbox": [*box[:2], *box[2:] - box[:2]], **more}

    # It ignores a box whose area is out of range, as VOC does a difficult one.
    annotations = [
        entry(i, box, area=1e12 if ignored else 100, iscrowd=int(crowd))
        for i, p in enumerate(pictures)
        for box, ignored, crowd in zip(p.true, p.ignored, p.crowds, strict=True)
    ]
    truth = COCO()
    truth.dataset = {
        "info": {},
        "images": [{"id": i} for i in range(len(pictures))],
        "categories": [{"id": 1}],
        "annotations": [a | {"id": n} for n, a in enumerate(annotations, 1)],
    }
    truth.createIndex()
    found = [
        entry(i, box, score=score)
        for i, p in enumerate(pictures)
        for box, score in zip(p.found, p.scores, strict=True)
    ]
    judge = COCOeval(truth, truth.loadRes(found), "bbox")
    judge.evaluate()
    judge.accumulate()
    return judge.eval["precision"][0, :, 0, 0, -1].mean(), judge.eval["recall"][0, 0, 0, -1]


@pytest.mark.parametrize("seed", range(8))
def test_ap_and_recall_equal_pycocotools(seed):
    rng = np.random.default_rng(seed)
    pictures = [random_picture(rng) for _ in range(30)]
    scores = detection_scores(pictures)
    assert 0.1 < scores["ap50"] < 0.9
    assert (scores["ap50"], scores["recall"]) == pytest.approx(by_pycocotools(pictures))


def test_corloc_takes_the_best_box_and_every_true_one():
    def picture(found, true, ignored=False):
        found, true = (np.array(boxes, float).reshape(-1, 4) for boxes in (found, true))
        flags = np.full(len(true), ignored), np.zeros(len(true), bool)
        return Comparison(found, np.ones(len(found)), true, *flags)

    box, half, far = [0, 0, 10, 10], [0, 0, 10, 5], [20, 20, 30, 30]
    right = [picture([half], [far, box]), picture([box], [box], ignored=True)]
    wrong = [picture([far, box], [box]), picture([], [box])]
    assert detection_scores([*right, *wrong, picture([box], [])])["corloc"] == 0.5
    assert detection_scores(wrong[1:])["ap50"] == 0


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("seed", range(4))
def test_coco_masks_are_read_as_pycocotools_does(seed):
    rng = np.random.default_rng(seed)
    mask = np.kron(rng.random((9, 13)) < 0.4, np.ones((17, 5), bool))
    encoded = coco_masks.encode(np.asfortranarray(mask, np.uint8))
    encoded["counts"] = encoded["counts"].decode()
    np.testing.assert_array_equal(coco_mask(encoded, 65, 153), mask)
    polygon = (np.array([5, 8, 55, 12, 40, 140, 10, 90]) + rng.uniform(-4, 4, 8)).tolist()
    expected = coco_masks.decode(coco_masks.frPyObjects([polygon], 153, 65))[..., 0] > 0
    assert mask_overlap(coco_mask([polygon], 65, 153), expected) > 0.97
