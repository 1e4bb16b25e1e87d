"""The networks' targets and checkpoints."""

from itertools import pairwise

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from earsight_models.checkpoint import SHIPPED
from earsight_models.motion.network import C3d
from earsight_models.proposer.network import Proposer
from earsight_models.proposer.scoring import tiou
from earsight_models.proposer.train import targets
from earsight_models.sound.network import Sed
from earsight_server.errors import BadSetup
from earsight_server.inference.proposer import AGES, HISTORY
from tests.support import media


@given(st.lists(st.integers(1, 12), min_size=1, max_size=6))
def test_proposal_targets_match_their_definition(lengths):
    anchors, edges = [2, 5, 11], np.cumsum([0, *lengths]).tolist()
    event = torch.arange(len(lengths)).repeat_interleave(torch.tensor(lengths))
    ages, spans = targets(event[None], torch.tensor(anchors, dtype=torch.float32))
    events = list(pairwise(edges))
    for step, number in enumerate(event.tolist()):
        assert ages[0, step] == (min(step - edges[number], AGES) if number else AGES)
        assert spans[0, step].tolist() == [
            any(tiou((max(step + 1 - length, 0), step + 1), each) > 0.5 for each in events)
            for length in anchors
        ]


@torch.no_grad()
def test_the_proposer_gives_the_same_scores_step_by_step_as_in_training():
    torch.manual_seed(0)
    network = Proposer.load(Proposer.shipped())
    encoder = network.ahead
    appearance = torch.nn.functional.normalize(torch.rand(1, 9, HISTORY, 32), dim=-1)
    motion = torch.rand(1, 9, 2, network.settings.motion_units)
    _, spans = encoder.logits(
        encoder.states(appearance @ appearance.mT, encoder.components(motion))
    )
    state = torch.zeros(1, *encoder.core.state_shape)
    for step in range(9):
        _, served, state = encoder(appearance[:, step], motion[:, step], state)
        assert torch.allclose(served, spans[:, step].sigmoid(), atol=1e-4)


def test_the_wrong_file_is_not_taken_for_a_checkpoint():
    with pytest.raises(BadSetup, match="holds a sed model, not a c3d"):
        C3d.load(Sed.shipped())
    with pytest.raises(BadSetup, match="not an Earsight checkpoint"):
        C3d.load(media.SAMPLE)


def test_shipped_weights_are_small_and_each_has_a_card():
    weights = list(SHIPPED.glob("*.safetensors"))
    assert sum(path.stat().st_size for path in weights) < 40e6
    assert [path.with_suffix(".md").exists() for path in weights] == [True] * 8
