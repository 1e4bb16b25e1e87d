"""Sparse coding, the choice of clips, and the classifier."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn.linear_model import orthogonal_mp

from earsight_models.teaching import sparse
from earsight_models.teaching.curves import labels_needed
from earsight_models.teaching.features import gabor, statistics
from earsight_models.teaching.methods import METHODS, Pool, symmetric_kl
from earsight_models.teaching.recogniser import Recogniser


def random_atoms(rng, count, length):
    return torch.nn.functional.normalize(torch.tensor(rng.normal(size=(count, length))))


@given(st.integers(0, 999), st.integers(1, 12))
def test_batched_omp_gives_scikit_learns_codes(seed, count):
    rng = np.random.default_rng(seed)
    atoms, frames = random_atoms(rng, 40, 24), rng.normal(size=(5, 24))
    expected = orthogonal_mp(atoms.T.numpy(), frames.T, n_nonzero_coefs=count).T
    assert sparse.coded(torch.tensor(frames), atoms, count).numpy() == pytest.approx(expected)


def test_omp_adds_nothing_to_a_frame_that_is_silent_or_already_explained():
    atoms = random_atoms(np.random.default_rng(0), 40, 24).float()
    wanted = torch.zeros(2, 40)
    wanted[1, 7] = 2
    assert torch.allclose(sparse.coded(wanted @ atoms, atoms, 30), wanted, atol=1e-3)


def test_matching_pursuit_follows_its_definition_on_the_published_atoms():
    atoms = sparse.gabor_atoms()
    t = np.arange(1, 257) - 192
    last = np.exp(-np.pi * t**2 / 256**2) * np.cos(2 * np.pi * 5800 * t / 16000)
    assert atoms.shape == (224, 256)
    assert atoms[-1].numpy() == pytest.approx(last / np.linalg.norm(last), abs=1e-4)
    frame = torch.randn(256, generator=torch.Generator().manual_seed(0))
    codes, residual = sparse.matching_pursuit(frame[None], atoms, atoms @ atoms.T, 5), frame.clone()
    for _ in range(5):
        best = atoms[(atoms @ residual).abs().argmax()]
        residual -= (best @ residual) * best
    assert torch.allclose(frame - codes[0] @ atoms, residual, atol=1e-4)


def test_k_svd_finds_the_atoms_that_made_the_frames():
    rng = np.random.default_rng(0)
    true = random_atoms(rng, 12, 32).float()
    codes = rng.normal(size=(1500, 12)) * (rng.random((1500, 12)).argsort(1) < 2)
    learnt = sparse.k_svd(torch.tensor(codes).float() @ true, 16, 2, rounds=20, seed=0)
    assert ((true @ learnt.T).abs().amax(1) > 0.98).sum() >= 11


def test_statistics_and_divergence_agree_with_scipy():
    values = np.random.default_rng(0).gamma(2, size=(31, 3))
    plain = [each(values, axis=0) for each in (np.max, np.min, np.median, np.mean, np.std)]
    expected = np.concatenate([*plain, stats.skew(values), stats.kurtosis(values, fisher=False)])
    assert statistics(torch.tensor(values)[None], 7)[0].numpy() == pytest.approx(expected, 1e-4)
    p, q = values[:2] / values[:2].sum(1, keepdims=True)
    both = (stats.entropy(p, q) + stats.entropy(q, p)) / 2
    assert symmetric_kl(p[None], q[None])[0, 0] == pytest.approx(both)


def test_a_sparse_description_follows_a_sounds_pitch_and_not_its_phase():
    t = np.arange(16000) / 16000
    low, inverted, shifted, high = (
        gabor().whole((np.cos(2 * np.pi * hertz * t + phase) * np.exp(-3 * t)).astype(np.float32))
        for hertz, phase in [(513, 0), (513, np.pi), (513, 1.5), (2013, 0)]
    )
    means = slice(len(low) * 3 // 7, len(low) * 4 // 7)
    assert inverted[means] == pytest.approx(low[means], abs=0.05)
    assert np.linalg.norm((shifted - low)[means]) < 0.3 * np.linalg.norm((high - low)[means])


def blobs(sizes, method, seed=0):
    """Clips of kinds that lie far apart, and each one's kind."""
    kinds = np.repeat(np.arange(len(sizes)), sizes)
    noise = np.random.default_rng(seed).uniform(0, 0.05, (len(kinds), 8))
    views = (np.eye(8)[kinds] + noise)[:, None].astype(np.float32)
    embedded = 8 * (METHODS[method].features in ("embedding", "fused"))
    return Pool(METHODS[method], views, embedded, np.zeros((len(kinds), 240), np.float32)), [
        f"kind {kind}" for kind in kinds
    ]


def asked(selection, truth, budget, answers=None):
    answers = dict(answers or {})
    while questions := selection.questions(answers, budget):
        assert not answers.keys() & set(questions)
        answers.update((clip, truth[clip]) for clip in questions)
    return answers


@given(st.sampled_from(sorted(METHODS)), st.integers(1, 22), st.integers(1, 22), st.integers(0, 9))
def test_every_method_spends_its_budget_and_goes_on_from_any_answers(method, first, budget, seed):
    pool, truth = blobs([9, 6, 4], method, seed)
    truth[seed] = ""  # Skipped.
    earlier = asked(pool.selection(seed), truth, first)
    selection = pool.selection(seed)
    answers = asked(selection, truth, budget, earlier)
    assert len(answers) == min(max(first, budget), len(truth))
    witnesses = selection.witnesses(answers, budget)
    assert all(witnesses.get(clip) == (clip if label else None) for clip, label in answers.items())
    assert all(answers[witness] for witness in witnesses.values())


def test_medoids_ask_once_about_each_kind_however_rare_and_the_rest_inherit():
    pool, truth = blobs([3, 200, 20], "embedding")
    selection = pool.selection(0)
    answers = asked(selection, truth, 3)
    assert list(answers.values()) == ["kind 1", "kind 2", "kind 0"]
    witnesses = selection.witnesses(answers, 3)
    assert [answers[witnesses[clip]] for clip in range(len(truth))] == truth


def test_the_published_scheme_labels_only_the_clusters_that_it_has_asked_about():
    pool, truth = blobs([20, 20], "mal")
    selection = pool.selection(0)
    covered = [len(selection.witnesses(asked(selection, truth, n), n)) for n in (1, 10, 13)]
    assert 4 <= covered[0] < 20
    assert covered[1:] == [40, 40]


def test_a_sound_unlike_any_answer_is_none_of_these():
    pool, truth = blobs([5, 5, 5], "embedding")
    recogniser = Recogniser(pool, {0: truth[0], 5: truth[5]})
    assert [recogniser.told(clip) for clip in (1, 6, 11)] == [{"kind 0"}, {"kind 1"}, set()]


def test_the_labels_needed_lie_between_a_curves_points():
    assert labels_needed({10: 0.5, 20: 0.9, 80: 1.0, 500: 1.0}) == 40
    assert labels_needed({10: 0.99, 500: 1.0}) == 10
