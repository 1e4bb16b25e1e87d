"""The contract's edges: bad input, health, reflection, heartbeats, metrics and limits."""

import queue
import socket
import subprocess
import sys
from pathlib import Path

import grpc
import psutil
import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import (
    ProtoReflectionDescriptorDatabase,
)

from earsight import AudioFormat, EarsightError, Packet
from earsight_protos import earsight_pb2 as pb
from tests.support import media
from tests.support.paths import ROOT
from tests.support.running import Server, earsight, eventually, sounds

SERVICE = "earsight.v1.EarsightService"
PCM = AudioFormat("pcm", media.RATE)


@pytest.fixture
def channel(server):
    with grpc.insecure_channel(server.address) as opened:
        yield opened


def call(channel, messages):
    method = channel.stream_stream(f"/{SERVICE}/Watch", None, pb.WatchResponse.FromString)
    return method(m if isinstance(m, bytes) else m.SerializeToString() for m in messages)


def config(mode=pb.MODE_FILE, **fields):
    return pb.WatchRequest(config=pb.StreamConfig(mode=mode, **fields))


def packet(**fields):
    return pb.WatchRequest(packet=pb.Packet(**fields))


JPEG_TRACK = {"codec": pb.VIDEO_CODEC_JPEG}
PCM_TRACK = {"codec": pb.AUDIO_CODEC_PCM_S16LE, "sample_rate": 16_000}
BAD_CALLS = {
    "first message must be a config": [packet(video=b"x")],
    "not a WatchRequest": [config(), b"\xff\xff\xff"],
    "config.mode": [config(mode=pb.MODE_UNSPECIFIED)],
    "config.name": [config(name="x" * 257)],
    "this server has: vlm": [config(captioner="vml")],
    "config.video.codec": [config(video={})],
    "sample_rate is 0": [config(audio={"codec": pb.AUDIO_CODEC_PCM_S16LE})],
    "channels is 99": [config(audio=PCM_TRACK | {"channels": 99})],
    "after the first": [config(), config()],
    "declares no track": [config(), packet(video=b"x")],
    "declares no audio track": [config(video=JPEG_TRACK), packet(audio=b"xx")],
    "declares tracks of packets": [config(video=JPEG_TRACK), pb.WatchRequest(container=b"x")],
    "holds no video or audio": [config(video=JPEG_TRACK), packet(video=b"")],
    "whole samples": [config(audio=PCM_TRACK), packet(audio=b"xxx")],
    "could not be decoded: mjpeg": [config(video=JPEG_TRACK), packet(video=b"x" * 5 * 2**20)],
    "not MPEG-TS": [config(), pb.WatchRequest(container=b"words, not media " * 500)],
    "fragmented": [config(), pb.WatchRequest(container=media.SAMPLE.read_bytes())],
}


@pytest.mark.parametrize("cause", BAD_CALLS)
def test_a_bad_call_ends_with_its_cause(channel, cause):
    with pytest.raises(grpc.RpcError) as raised:
        list(call(channel, BAD_CALLS[cause]))
    assert raised.value.code() == grpc.StatusCode.INVALID_ARGUMENT
    assert cause in raised.value.details()


def test_a_bad_message_closes_its_streams_events_and_leaves_other_streams_alone(client):
    alarm, waiting = media.pcm_packets(media.beeps(3)), queue.Queue()
    other = client.stream(iter(waiting.get, None), live=False, audio=PCM)
    next(other)
    told = []
    with pytest.raises(EarsightError, match="no video track"):
        told.extend(client.stream([*alarm, Packet("video", 3, b"x")], live=False, audio=PCM))
    for item in [*alarm, None]:
        waiting.put(item)
    assert [sound.label for sound in sounds(told) + sounds(other)] == ["Alarm", "Alarm"]


def test_uploaded_bytes_cannot_make_the_server_open_a_file_or_a_url(client, tmp_path):
    secret = tmp_path / "secret.ts"
    secret.write_bytes(media.container("mpegts", samples=media.beeps(2)))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/secret.ts"
        for target in (secret, url):
            playlist = f"#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXTINF:2,\n{target}\n#EXT-X-ENDLIST\n"
            for script in (playlist, f"ffconcat version 1.0\nfile '{target}'\n"):
                with pytest.raises(EarsightError, match="not MPEG-TS"):
                    list(client.stream([script.encode()], live=False))
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()


def test_health_and_reflection(channel):
    for name in ("", SERVICE):
        reply = health_pb2_grpc.HealthStub(channel).Check(
            health_pb2.HealthCheckRequest(service=name)
        )
        assert reply.status == reply.SERVING
    database = ProtoReflectionDescriptorDatabase(channel)
    assert SERVICE in database.get_services()
    assert database.FindFileContainingSymbol(SERVICE).package == "earsight.v1"


def test_a_quiet_stream_gets_heartbeats(channel):
    waiting = queue.Queue()
    waiting.put(config(pb.MODE_LIVE))
    responses = call(channel, iter(waiting.get, None))
    ready, heartbeat = next(responses), next(responses)
    waiting.put(None)
    assert (heartbeat.WhichOneof("event"), heartbeat.seq) == ("heartbeat", ready.seq)
    assert list(responses) == []


def test_abandoned_calls_leave_no_thread_or_stream_behind(client, server):
    process = psutil.Process(server.process.pid)
    data = media.container("mpegts", media.flat(0, 3), media.beeps(3))
    list(client.stream([data], live=True))
    threads, waiting = process.num_threads(), queue.Queue()

    def unending():
        yield data
        waiting.get()

    for number in range(20):
        events = client.stream(unending(), live=bool(number % 2))
        next(events), next(events)
        events.close()
        waiting.put(None)
    eventually(lambda: server.metric("open_streams") == 0 and process.num_threads() <= threads + 2)
    assert "Traceback" not in server.log()


def test_metrics_cover_streams_events_lag_and_every_stage(client, server):
    frames = media.still("chelsea", 4) + media.still("coffee", 4)
    list(client.stream(media.jpeg_packets(frames), live=False, video="jpeg"))
    list(client.stream(media.pcm_packets(media.beeps(2)), live=True, audio=PCM))
    assert all(sample.name.startswith(("earsight_", "process_")) for sample in server.samples())
    assert server.metric("streams_total", code="OK") >= 2
    assert server.metric("events_total", type="caption") >= 4
    assert server.metric("lag_seconds_count", track="sound") > 0
    for stage in ("appearance", "motion", "forward", "backward", "caption", "sound"):
        assert server.metric("stage_queue_seconds_count", stage=stage) > 0
        assert server.metric("stage_compute_seconds_sum", stage=stage) > 0


def test_it_listens_on_loopback_and_never_loads_torch(server):
    process = psutil.Process(server.process.pid)
    listening = [c.laddr.ip for c in process.net_connections() if c.status == psutil.CONN_LISTEN]
    assert {ip.removeprefix("::ffff:") for ip in listening} == {"127.0.0.1"}
    code = "import sys, earsight_server.commands.serve; sys.exit('torch' in sys.modules)"
    assert subprocess.call([sys.executable, "-c", code]) == 0


def test_a_port_in_use_is_refused(server, models):
    result = earsight("serve", "--models", models, "--port", server.address.split(":")[1])
    assert result.returncode == 1
    assert "is it in use?" in result.stderr


def test_streams_past_the_limit_are_refused(models, tmp_path):
    (tmp_path / "earsight.toml").write_text("\ufeffmax_streams = 1\r\n")
    waiting = queue.Queue()
    waiting.put(config())
    with (
        Server(models, f"--config={tmp_path / 'earsight.toml'}") as server,
        grpc.insecure_channel(server.address) as channel,
    ):
        first = call(channel, iter(waiting.get, None))
        next(first)
        assert call(channel, [config()]).code() == grpc.StatusCode.RESOURCE_EXHAUSTED
    waiting.put(None)
    assert server.process.returncode == 0


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("max_stream = 1", "did you mean 'max_streams'"),
        ("port = -1", "port = -1"),
        ("gpu_memory = 0.5", "gpu_memory = 0.5"),
        ("=", "not TOML"),
        ('[cameras.door]\nurl = "rtsp://a"\nmask = []', "cameras.door: there is no setting 'mask'"),
        ('[cameras.door]\nurl = "rtsp://a"\nmasks = [[0, 0, 640, 40]]', "cameras.door.masks = 640"),
        ('[cameras.door]\nurl = "rtsp://a:${UNSET_PASSWORD}@b"', "UNSET_PASSWORD is not set"),
        ('[cameras.door]\nurl = "a:hunter2@b"', "must be a capture device, or start with rtsp://"),
        ('[cameras."a/b"]\nurl = "rtsp://a:hunter2@b"', "'a/b' may have only letters"),
        ('[cameras]\ndoor = "rtsp://a:hunter2@b"', "cameras.door: Input should be"),
        ('[cameras.door]\nurl = "rtsp://a"\nsounds = ["Sirin"]', "did you mean 'Siren'"),
        ('[mqtt]\nhost = "a"\npasword = "hunter2"', "did you mean 'password'"),
    ],
)
def test_a_bad_setting_is_refused_at_start(models, tmp_path, text, cause):
    (tmp_path / "earsight.toml").write_text(text)
    result = earsight("serve", "--config", tmp_path / "earsight.toml", "--models", models)
    assert result.returncode == 1
    assert "hunter2" not in result.stderr
    assert cause in result.stderr


def test_the_stubs_are_those_of_the_protos(tmp_path):
    path = f"PATH={Path(sys.executable).parent}:/usr/bin:/bin"
    subprocess.run(["env", path, ROOT / "scripts/generate-stubs.sh", tmp_path], check=True)
    for name in ("earsight_protos/earsight_pb2.py", "earsight_protos/bundle_pb2.py"):
        assert (tmp_path / name).read_text() == (ROOT / "protos" / name).read_text()
