"""Takes and cancels requests such as "Tell me when you see a door"."""

from collections.abc import Iterator

from earsight_protos import earsight_pb2 as pb
from earsight_server.pipeline.grounding.evidence import WITNESS_ROLES
from earsight_server.pipeline.questions.inquiry import PreparedInquiry
from earsight_server.pipeline.questions.intents import Intent
from earsight_server.pipeline.questions.lookout import Lookout

from .answerer import Answerer, Reply


class LookOut(Answerer):
    intent, needs_view = Intent.LOOK_OUT, False

    def replies(self, asked: PreparedInquiry) -> Iterator[Reply]:
        for role in WITNESS_ROLES:
            self.engine.bundle.require(role)
        if not (lookout := asked.inquiry.lookout):
            yield Reply("I can look out only on a stream.", pb.OUTCOME_DECLINED)
        elif not asked.target:
            yield Reply("Say what I should look out for.", pb.OUTCOME_UNSURE)
        elif lookout.add(asked.target):
            yield Reply(f"Looking out for: {asked.target}.")
        else:
            yield Reply("I can't look out for more. Say cancel first.", pb.OUTCOME_DECLINED)


class Cancel(Answerer):
    intent, needs_view = Intent.CANCEL, False

    def replies(self, asked: PreparedInquiry) -> Iterator[Reply]:
        lookout = asked.inquiry.lookout or Lookout()
        targets = [asked.target] if asked.target in lookout.targets else lookout.targets
        ended = ", ".join(filter(lookout.remove, targets))
        yield Reply(f"No longer looking out for: {ended}." if ended else "Stopped.")
