"""Reads one picture's print, a line at a time and at any quarter turn."""

import math
import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from earsight_server.config.tuning import PrintTuning
from earsight_server.inference.text_reader import TextReader
from earsight_server.media.box import Box
from earsight_server.media.picture import Picture

from .layout import cut_edges, lengths, rows, runs_sideways, turned

MAX_SIDE = 4096
MAX_PIECES = 400
SAMPLES, UPRIGHT_ABOVE = 3, 0.95  # Pieces that are read each way up, unless the first is this sure.
MOVES = {"left": "left", "right": "right", "top": "up", "bottom": "down"}


class Line(NamedTuple):
    text: str
    box: Box
    height: float  # Of its print, in pixels.


def spaced(text: str) -> str:
    """Mends the reader's spacing, since a voice takes "12. 50" for two numbers."""
    text = re.sub(r"(?<=\d[.:]) (?=\d\d\b(?![.,]\d))|(?<=\d) (?=[.:]\d\d\b)", "", text)
    return re.sub(r"(?<=[^\W\d]{2}[:#])(?=\w)", " ", text)


class Page:
    def __init__(self, reader: TextReader, picture: Picture, tuning: PrintTuning) -> None:
        self.lines: list[Line] = []
        self._reader, self._tuning, self._pixels = reader, tuning, picture.within(MAX_SIDE)
        self._read: list[np.ndarray] = []
        self._letters = self._unread = 0

    @property
    def texts(self) -> list[str]:
        return [each.text for each in self.lines]

    @property
    def text(self) -> str:
        """Each line ends in a mark, so that a voice pauses there and can begin before the end."""
        return " ".join(each + "." * each[-1].isalnum() for each in self.texts)

    @property
    def advice(self) -> str:
        """Why some print was not read, and what to do. Empty if all was."""
        height, width, _ = self._pixels.shape
        edges = (
            cut_edges(np.array(self._read), width, height, self._tuning.edge) if self._read else []
        )
        if {"left", "right"} <= {*edges} or {"top", "bottom"} <= {*edges}:
            return "The text may run past the edges: move the camera back."
        if edges:
            moves = " and ".join(MOVES[each] for each in edges)
            return f"The text may run past the {' and '.join(edges)} edge: move the camera {moves}."
        total = self._letters + self._unread
        if self._unread > max(self._tuning.blurred_share * total, 2 * self._tuning.short):
            which = "Some of the text" if self.lines else "The text"
            return f"{which} is too blurred or small to read: move closer, and hold still."
        return ""

    def read(self) -> Iterator[None]:
        """Yields after each piece of work. `lines` grows as it goes."""
        height, width, _ = self._pixels.shape
        scale = min(
            max(1, self._tuning.least_side / max(height, width)),
            math.sqrt(self._tuning.found_in_pixels / (height * width)),
        )
        pieces = self._reader.find(self._pixels, scale)[:MAX_PIECES]
        yield
        if not len(pieces):
            return
        pieces = self._upright(turned(pieces, runs_sideways(pieces)))
        for row in rows(pieces):
            texts = {each: self._text(pieces[each], alone=len(pieces) <= SAMPLES) for each in row}
            if kept := [each for each in row if texts[each]]:
                self._read += [*pieces[kept]]
                corners = pieces[kept].reshape(-1, 2) / (width, height)
                text, box = " ".join(texts[n] for n in kept), Box(*corners.min(0), *corners.max(0))
                self.lines.append(Line(spaced(text), box, lengths(pieces[kept])[1].max()))
            yield

    def codes(self) -> list[str]:
        return [f"{kind}: {text}" for kind, text in self._reader.codes(self._pixels)]

    def _upright(self, pieces: np.ndarray) -> np.ndarray:
        """Either these or their half turn, by which the longest read better."""
        along, across = lengths(pieces)
        gain = 0.0
        for piece in pieces[np.argsort(-along / across)[:SAMPLES]]:
            text, score = self._reader.recognise(self._pixels, piece)
            if score > UPRIGHT_ABOVE and sum(map(str.isalpha, text)) > self._tuning.short:
                return pieces
            gain += self._reader.recognise(self._pixels, turned(piece[None], 2)[0])[1] - score
        return turned(pieces, 2) if gain > 1 - UPRIGHT_ABOVE else pieces

    def _text(self, piece: np.ndarray, alone: bool) -> str:
        text, score = self._reader.recognise(self._pixels, piece)
        letters, tuning = sum(map(str.isalnum, text)), self._tuning
        # Windows, railings and leaves pass for a letter or two.
        is_doubtful = letters < tuning.short and (alone or not self.lines)
        if letters > is_doubtful and score >= (tuning.sure_alone if is_doubtful else tuning.sure):
            self._letters += letters
            return text
        self._unread += letters * (score > tuning.blurred_above and letters >= tuning.short)
        return ""
