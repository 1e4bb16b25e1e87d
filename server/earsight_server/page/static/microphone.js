// Runs on the audio thread, and hands on 16-bit mono samples a tenth of a second at a time.

registerProcessor(
  "microphone",
  class extends AudioWorkletProcessor {
    samples = new Int16Array(Math.round(sampleRate / 10));
    count = 0;

    process([channels]) {
      for (let i = 0; i < 128; i++) {
        const sum = channels.reduce((total, channel) => total + channel[i], 0);
        this.samples[this.count++] = 32767 * Math.max(-1, Math.min(1, sum / (channels.length || 1)));
        if (this.count === this.samples.length) {
          this.port.postMessage(this.samples);
          this.count = 0;
        }
      }
      return true;
    }
  },
);
