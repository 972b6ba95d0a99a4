import re
from pathlib import Path


def test_the_demo_tells_the_whole_story_and_leaves_nothing_behind(sandbox):
    before = sandbox.files()
    scenes = sandbox.json("demo", env={"KEEPD_GUARD": "off", "KEEPD_SOCKET": f"{sandbox.root}/mine.sock"})
    said = {
        scene["name"]: "\n".join(line["text"] for line in scene["lines"] if "keepd" in line["speaker"])
        for scene in scenes
    }
    assert "Tide times are in UTC" in said["briefing"]
    assert "<keepd-sync-request" in said["sync request"]
    assert "held this prompt back" in said["block"]
    assert "is saved" in said["release"] and "held this" not in said["release"]
    assert "Warn on the kiosk" in said["recall"]
    assert sandbox.files() == before and sandbox.daemon_pid() is None
    assert not Path(re.search(r"/\S*keepd-demo-\w+", said["release"])[0]).exists()
