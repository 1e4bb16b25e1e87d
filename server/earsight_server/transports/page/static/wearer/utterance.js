// Gathers sound until whoever is speaking has paused. Plain policy: a piece is a tenth of a second.

const MAX_PIECES = 150;
const PAUSE_PIECES = 12;
const WAITING_PIECES = 60; // For a first word.
const CUE_PIECES = 4; // The tone that asks for speech may be in them.
const MIN_LEVEL = 150; // Of 32,767.
const RISE = 3; // Speech is this many times as loud as the quietest piece.

export class Utterance {
  pieces = [];
  #levels = [];

  // Says whether it is over.
  add(samples) {
    this.pieces.push(samples);
    const count = this.#levels.push(Math.sqrt(samples.reduce((sum, each) => sum + each * each, 0) / samples.length));
    const loud = Math.max(MIN_LEVEL, RISE * Math.min(...this.#levels), Math.max(...this.#levels.slice(CUE_PIECES)) / RISE ** 2);
    const last = this.#levels.findLastIndex((level, at) => at >= CUE_PIECES && level > loud);
    return count >= MAX_PIECES || (last < 0 ? count >= WAITING_PIECES : count - last > PAUSE_PIECES);
  }
}
