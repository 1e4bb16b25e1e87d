// Runs on the audio thread, and hands on 16-bit samples a tenth of a second at a time. The channels
// stay apart, since a plain mix of them can cancel an alarm.

registerProcessor(
  "microphone",
  class extends AudioWorkletProcessor {
    count = 0;
    isOpen = true;

    constructor({ channelCount }) {
      super();
      this.channels = channelCount;
      this.samples = new Int16Array(channelCount * Math.round(sampleRate / 10));
      this.port.onmessage = () => (this.isOpen = false);
    }

    process([channels]) {
      for (let i = 0; i < 128 * this.channels; i++) {
        const sample = channels[i % this.channels]?.[Math.floor(i / this.channels)] ?? 0;
        this.samples[this.count++] = 32767 * Math.max(-1, Math.min(1, sample));
        if (this.count === this.samples.length) {
          this.port.postMessage({ samples: this.samples, time: currentTime });
          this.count = 0;
        }
      }
      return this.isOpen;
    }
  },
);
