"""Cameras that fail and come back."""

from contextlib import ExitStack

import numpy as np

from earsight import Caption, Client, Status
from tests.support import media
from tests.support.cameras import MediaMtx, Publisher, WebCamera
from tests.support.running import Collected, Server, statuses

RINGING = np.concatenate([media.beeps(2), media.silence(4)])


def test_silent_stalled_frozen_and_killed_cameras_are_reported_and_taken_up_again(models):
    with ExitStack() as stack:
        mtx, web = stack.enter_context(MediaMtx()), stack.enter_context(WebCamera(None))
        data = media.container("mov", media.still("chelsea", 6), RINGING, camera=True)
        publisher = stack.enter_context(Publisher(mtx.url("door"), data))
        urls = {"door": mtx.url("door"), "web": web.url}
        config = "".join(f'[cameras.{n}]\nurl = "{url}"\ntimeout = 3\n' for n, url in urls.items())
        server = stack.enter_context(Server(models, config=config))
        client = stack.enter_context(Client(server.address))
        door, silent = (Collected(client.subscribe(name)) for name in urls)

        silent.wait(Status, code="offline")
        door.wait(Caption)
        assert not statuses(door)
        web.picture = media.photo("coffee")
        opened = silent.wait(Caption)
        web.picture = None

        mtx.kill()
        door.wait(Status, code="offline")
        mark = len(door)
        mtx.start()
        door.wait(Caption, after=mark)

        mark, publisher.sending = len(door), {"audio"}
        door.wait(Status, after=mark, code="no_picture")
        publisher.sending = {"audio", "video"}
        door.wait(Caption, after=mark, final=False)

        assert silent.wait(Caption, final=True).id == opened.id
        assert [each.code for each in statuses(silent)] == ["offline", "online", "offline"]
        codes = ["offline", "online", "offline", "online", "no_picture", "clear"]
        assert [each.code for each in statuses(door)] == codes
        assert [each.seq for each in door] == sorted({each.seq for each in door})
        starts = [each.start for each in door if isinstance(each, Caption) and not each.final]
        assert starts == sorted(set(starts))
    assert server.process.returncode == 0
