// Keeps the screen on, since a phone that sleeps stops its camera.

export class WakeLock {
  #isWanted = false;
  #isAsking = false;
  #lock = null;

  // A browser takes the lock away whenever the page is hidden, so call this again when it is shown.
  async hold() {
    this.#isWanted = true;
    if (this.#isAsking || this.#lock?.released === false) return;
    this.#isAsking = true;
    this.#lock = await navigator.wakeLock?.request().catch(() => null);
    this.#isAsking = false;
    if (!this.#isWanted) this.release();
  }

  release() {
    this.#isWanted = false;
    this.#lock?.release();
  }
}
