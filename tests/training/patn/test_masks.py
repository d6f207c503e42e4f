import cv2
import numpy as np
import pytest

from allsharp.training.patn.scenes import Scene, judged


def test_the_mask_follows_focus_whatever_the_depth_says():
    truth = cv2.resize(np.random.default_rng(0).random((32, 32), np.float32), (64, 64))
    soft, left = cv2.GaussianBlur(truth, (0, 0), 3), np.arange(64) < 32
    scene = Scene(np.where(left, truth, soft), np.where(left, soft, truth), truth, 0 * truth)
    assert (judged(scene, scene).mask == left).mean() > 0.97


@pytest.mark.parametrize(("radius", "glare"), [(14, 0.7), (6, 0.4), (9, 0.1)])
def test_a_disc_of_glare_is_left_out_rim_and_all(radius, glare):
    ground = np.full((64, 64), 0.3, np.float32)
    truth = cv2.circle(ground.copy(), (32, 32), 1, 1, -1)
    disc = cv2.GaussianBlur(cv2.circle(ground.copy(), (32, 32), radius, 0.3 + glare, -1), (0, 0), 1)
    scene = Scene(truth, disc, truth, np.ones_like(truth))
    assert judged(scene, scene).mask[disc > 0.31].all()
