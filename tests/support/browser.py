"""What the tests of the page do to a browser, and put around it."""

import itertools
import os
import socket
import threading
import time
from contextlib import suppress
from fractions import Fraction
from pathlib import Path
from urllib.parse import urlsplit

import av
import numpy as np

from earsight_protos.media.chunks import ChunkWriter
from tests.support import media
from tests.support.cameras import ScriptedCamera
from tests.support.running import needs

AXE = Path(__file__).parents[1] / "node_modules/axe-core/axe.min.js"
PHONE, DESKTOP = {"width": 390, "height": 844}, {"width": 1280, "height": 800}
# Stands in for the system's voice, which a headless browser lacks. A line lasts while `holding`.
VOICE = """
window.spoken = [];
window.SpeechSynthesisUtterance = class { constructor(text) { this.text = text; } };
Object.defineProperty(window, "speechSynthesis", { value: {
  getVoices: () => [{ localService: true, lang: "en-GB" }],
  speak(line) {
    spoken.push(line.text);
    window.endLine = line.onend;
    if (!window.holding) setTimeout(line.onend, 100);
  },
  cancel() {},
}});
"""
# A microphone that is silent, but for what `hear` plays to it.
MICROPHONE = """
const room = new AudioContext(), air = new GainNode(room);
const real = navigator.mediaDevices.getUserMedia.bind(navigator.mediaDevices);
navigator.mediaDevices.getUserMedia = async ({ video }) => {
  const stream = video ? await real({ video }) : new MediaStream();
  await room.resume();
  stream.addTrack(air.connect(room.createMediaStreamDestination()).stream.getTracks()[0]);
  return (window.devices = stream);
};
window.hear = ([samples, loop]) => new Promise((onended) => {
  const buffer = new AudioBuffer({ length: samples.length, sampleRate: 16000 });
  buffer.copyToChannel(new Float32Array(samples), 0);
  const sound = Object.assign(new AudioBufferSourceNode(room, { buffer, loop }), { onended });
  sound.connect(air);
  sound.start();
  if (loop) onended();
});
"""
# What has been sent on sockets: a config as it is, and of any other message its first bytes.
SENT = """
window.sent = [];
const send = WebSocket.prototype.send;
WebSocket.prototype.send = function (data) {
  sent.push(data.buffer ? new TextDecoder().decode(data.slice(0, 80)) : data);
  send.call(this, data);
};
"""
CHANGES = """(node) => {
  const texts = [];
  const options = { childList: true, characterData: true, subtree: true };
  new MutationObserver(() => texts.push(node.textContent)).observe(node, options);
  return texts;
}"""
# The controls that are shown, and do not lie wholly within the screen's width or cut their words.
CUT_OFF = """[...document.querySelectorAll("button, a, input, select, textarea")]
  .filter((each) => {
    const { left, right, width } = each.getBoundingClientRect();
    const spills = each.tagName === "BUTTON" && each.scrollWidth > each.clientWidth + 1;
    return width && (left < 0 || right > innerWidth || width < 24 || spills);
  })
  .map((each) => each.outerHTML)"""


def hear(page, samples, loop=False):
    """Returns once they have been played, unless they loop."""
    page.evaluate("(text) => hear(JSON.parse(text))", f"[{_listed(samples)}, {int(loop)}]")


def _listed(samples):
    return np.round(samples.astype(float), 4).tolist()


def changes(locator):
    """Gives a function that lists each text that has been written to it since."""
    return locator.evaluate_handle(CHANGES).json_value


def sent(page):
    """Since the last call."""
    return page.evaluate("sent.splice(0)")


def start(page, source=":device"):
    page.get_by_role("combobox", name="Source").select_option(source)
    page.get_by_role("button", name="Start").click()


def choose_file(page, name, data):
    kind = f"{'audio' if name.endswith('.wav') else 'video'}/{name.rpartition('.')[2]}"
    page.get_by_role("combobox", name="Source").select_option(":file")
    file = {"name": name, "mimeType": kind, "buffer": data}
    page.get_by_label("File", exact=True).set_input_files(file)


def ask(page, question):
    page.get_by_label("Ask about the view").fill(question)
    page.keyboard.press("Enter")


def assert_accessible(page, name):
    """As it is in both schemes, and then on a phone with text at 200%."""
    needs("axe-core", AXE.exists())
    page.evaluate(AXE.read_text())
    for scheme in ("dark", "light"):
        page.emulate_media(color_scheme=scheme)
        assert page.evaluate("axe.run().then((result) => result.violations)") == []
    before = page.viewport_size
    for suffix, size, text in (("", before, ""), ("-large", PHONE, "200%")):
        page.set_viewport_size(size)
        page.evaluate("(size) => (document.documentElement.style.fontSize = size)", text)
        if folder := os.environ.get("EARSIGHT_SCREENSHOTS"):
            page.screenshot(path=Path(folder, f"{name}{suffix}.png"), full_page=True)
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
        assert page.evaluate(CUT_OFF) == []
    page.set_viewport_size(before)
    page.evaluate("document.documentElement.style.fontSize = ''")


class Link:
    """Carries a browser's connections to a page on loopback. It can be cut, or fall silent."""

    def __init__(self, page):
        self._port, self._open = urlsplit(page).port, []
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.page = f"http://127.0.0.1:{self._listener.getsockname()[1]}/"
        self._is_cut, self._flowing = False, threading.Event()
        self.mend()
        threading.Thread(target=self._accept, daemon=True).start()

    def cut(self):
        self._is_cut = True
        while self._open:
            _close(self._open.pop())

    def stall(self):
        self._flowing.clear()

    def mend(self):
        self._is_cut = False
        self._flowing.set()

    def close(self):
        _close(self._listener)
        self.cut()
        self._flowing.set()

    def _accept(self):
        with suppress(OSError):
            while near := self._listener.accept()[0]:
                if self._is_cut:
                    near.close()
                    continue
                far = socket.create_connection(("127.0.0.1", self._port))
                self._open += [near, far]
                for ends in ((near, far), (far, near)):
                    threading.Thread(target=self._carry, args=ends, daemon=True).start()

    def _carry(self, source, sink):
        with suppress(OSError):
            while (data := source.recv(2**16)) and self._flowing.wait():
                sink.sendall(data)
        _close(sink)


def _close(end):
    with suppress(OSError):
        end.shutdown(socket.SHUT_RDWR)
    end.close()


class AlarmCamera(ScriptedCamera):
    """Serves `picture`, with an alarm while it `rings`. While that is None, it sends nothing."""

    PIECE_SECONDS = 0.3  # Of an alarm's beep, and of its pause.

    def __init__(self, picture):
        self.picture, self.rings = picture, False
        super().__init__(self._stream)

    def _stream(self, _):
        yield b"HTTP/1.0 200 OK\r\nContent-Type: video/x-matroska\r\n\r\n"
        sink, began = ChunkWriter(), time.monotonic()
        options = {"live": "1", "cluster_time_limit": "0", "flush_packets": "1"}
        with av.open(sink, "w", "matroska", container_options=options) as output:
            video = output.add_stream("mjpeg", width=media.WIDTH, height=media.HEIGHT)
            video.codec_context.pix_fmt = "yuvj420p"
            audio = output.add_stream("pcm_s16le", media.RATE, layout="mono")
            for number in itertools.count():
                time.sleep(max(0, began + number * self.PIECE_SECONDS - time.monotonic()))
                if (picture := self.picture) is None:
                    return
                sound = media.beeps(self.PIECE_SECONDS) * (self.rings and number % 2)
                for stream, data in ((video, media.jpeg(picture)), (audio, media.pcm(sound))):
                    packet = av.Packet(data)
                    packet.stream, packet.time_base = stream, Fraction(3, 10)
                    packet.pts = packet.dts = number
                    packet.is_keyframe = True
                    output.mux(packet)
                yield sink.take()
