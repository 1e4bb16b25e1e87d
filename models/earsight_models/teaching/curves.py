"""Accuracy against the number of labels, for each method, with a data set's labels as answers."""

import logging
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from matplotlib.figure import Figure

from earsight_models.sound.recordings import Recording
from earsight_server.errors import BadInput
from earsight_server.runtime.bundle import Bundle

from .methods import METHODS, Pool, describer

log = logging.getLogger(__name__)
BUDGETS = (10, 15, 20, 30, 40, 60, 80, 120, 160, 240, 400, 800, 1700, 3000)
NEARLY = 0.95

Curve = dict[int, float]  # Its last point has every clip labelled.


def curves(
    clips: Sequence[Recording], names: Sequence[str], bundle: Bundle, atoms: int, seeds: int
) -> dict[str, Curve]:
    """Means over seeds, with each fold in turn as the test and the others as the pool."""
    folds, truth = np.array([c.fold for c in clips]), np.array([c.label for c in clips])
    tests = [folds == fold for fold in np.unique(folds)]
    if len(tests) < 2:
        raise BadInput("the data set needs at least two folds")
    smallest = min((~test).sum() for test in tests)
    budgets = [budget for budget in BUDGETS if budget < smallest]
    described: dict[str, np.ndarray] = {}
    found = {}
    for name in names:
        method, right = METHODS[name], np.zeros(len(budgets) + 1)
        for test in tests:
            unlabelled = (clips[i].samples for i in np.flatnonzero(~test).tolist())
            features = describer(method, bundle, unlabelled, atoms)
            for part in features.parts:
                if part.name not in described:
                    described[part.name] = np.stack([part.whole(clip.samples) for clip in clips])
            rows = np.concatenate([described[part.name] for part in features.parts], 1)
            labels, tuneless = truth[~test].tolist(), rows[~test, :0]
            pool = Pool(method, rows[~test, None], features.embedded, tuneless)
            unseen = pool.scaler(torch.from_numpy(rows[test]))
            right += [
                np.mean([(each == truth[test]).sum() for each in guesses])
                for guesses in _guesses(pool, labels, unseen, budgets, seeds)
            ]
        everything = round(np.mean([(~test).sum() for test in tests]))
        accuracies = (right / len(clips)).round(4).tolist()
        found[name] = dict(zip([*budgets, everything], accuracies, strict=True))
        log.info("%s: %s", name, found[name])
    return found


def _guesses(
    pool: Pool, labels: list[str], unseen: torch.Tensor, budgets: list[int], seeds: int
) -> Iterator[list[np.ndarray]]:
    """For each budget, and then for all labels: each seed's labels for the unseen clips."""

    def guessed(answers: dict[int, str], witnesses: dict[int, int]) -> np.ndarray:
        classifier = pool.classifier({c: answers[w] for c, w in witnesses.items()}, answers)
        return np.array(classifier.labels)[classifier(unseen).argmax(1).numpy()]

    selections = [pool.selection(seed) for seed in range(seeds)]
    for budget in budgets:
        guesses = []
        for selection in selections:
            answers: dict[int, str] = {}
            while asked := selection.questions(answers, budget):
                answers.update((clip, labels[clip]) for clip in asked)
            guesses.append(guessed(answers, selection.witnesses(answers, budget)))
        yield guesses
    yield [guessed(dict(enumerate(labels)), {clip: clip for clip in range(len(labels))})]


def labels_needed(curve: Curve) -> int:
    """To first reach NEARLY the accuracy of all labels, between points by their logarithm."""
    counts, scores = np.log(list(curve)), np.array(list(curve.values()))
    goal = NEARLY * scores[-1]
    first = int(np.argmax(scores >= goal))
    around = slice(max(first - 1, 0), first + 1)
    return round(np.exp(np.interp(goal, scores[around], counts[around])))


def summary(found: dict[str, Curve]) -> dict[str, Any]:
    return {name: {"accuracy": c, "labels_for_95": labels_needed(c)} for name, c in found.items()}


def plot(sets: dict[str, dict[str, Curve]], path: Path) -> None:
    figure = Figure((1.5 + 4 * len(sets), 3.6), layout="constrained")
    for number, (title, found) in enumerate(sets.items(), 1):
        axes = figure.add_subplot(1, len(sets), number)
        for name, curve in found.items():
            style = "--" if METHODS[name].asks == "random" else "-"
            axes.plot(list(curve), list(curve.values()), style, marker=".", label=name)
        axes.set(title=title, xlabel="Labels", ylabel="Accuracy", xscale="log", ylim=(0, 1))
        axes.xaxis.set_major_formatter("{x:g}")
        axes.spines[["top", "right"]].set_visible(False)
    figure.legend(*axes.get_legend_handles_labels(), loc="outside right center", frameon=False)
    figure.savefig(path)
