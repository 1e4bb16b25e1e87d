// The page's one audio context, and the samples that flow through it.

let context;
let loading;

// A phone lets it start only in a tap.
export function audioContext() {
  if (!context) {
    context = new AudioContext();
    loading = context.audioWorklet?.addModule("wearer/microphone.js");
  }
  if (context.state !== "running") context.resume().catch(() => {});
  return context;
}

// A browser gives no microphone and no worklet to a page that is not secure.
export const canListen = isSecureContext;

// Calls `take` ten times a second, with 16-bit samples and their age. They are silence while nothing
// is connected to the node that it gives. Its `close` ends that.
export async function sampler(channelCount, take) {
  audioContext();
  await loading;
  const node = new AudioWorkletNode(context, "microphone", { channelCount, channelCountMode: "explicit" });
  node.port.onmessage = ({ data }) => take(data.samples, context.currentTime - data.time);
  node.connect(context.destination);
  node.close = () => {
    node.port.onmessage = null;
    node.port.postMessage("close");
    node.disconnect();
  };
  return node;
}

// Soft and low, so that it is not taken for an alarm.
export function tone(hertz, seconds) {
  const { currentTime, destination } = audioContext();
  const [wave, level] = [new OscillatorNode(context, { frequency: hertz }), new GainNode(context, { gain: 0.15 })];
  level.gain.setTargetAtTime(0, currentTime, seconds / 3);
  wave.connect(level).connect(destination);
  wave.start();
  wave.stop(currentTime + seconds);
}
