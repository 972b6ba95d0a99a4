import json
import re
from pathlib import Path

from tests.support.everything import use_everything

PAGE = Path(__file__).parents[2] / "docs/guarantees.md"


def listed_as(name):
    name = re.sub(r"(?<=^history/).*(?=\.jsonl)", "NAME", re.sub(r"(?<=^history-index/2)/.*", "", name))
    name = re.sub(r"\d{4}-\d\d-\d\d(?=\.tsv)", "DAY", name)
    return re.sub(r"[0-9a-f]{12}", "ID", name)


def test_each_state_file_has_the_format_version_that_the_manual_gives(enabled, client):
    use_everything(enabled, client)
    enabled.keepd("setup", "claude")
    enabled.keepd("daemon", "stop")
    rows = re.findall(r"^\| `(?:STATE|DATA)/(\S+)` \|.*\| (\S+) \|$", PAGE.read_text(encoding="utf-8"), re.M)
    data = enabled.home / ".local/share/keepd"
    found = {
        listed_as(str(path.relative_to(folder))): content
        for folder in (enabled.state, data)
        for path, content in enabled.files(folder).items()
        if not (path.is_relative_to(data / "store") or path.is_relative_to(data / "canon"))
    }
    assert len(found) >= 10 and found.keys() <= dict(rows).keys()
    for name, version in rows:
        if name in found and name.endswith((".json", ".jsonl", "daemon.lock")):
            first, _ = json.JSONDecoder().raw_decode(found[name].decode())
            assert first["format"] == int(version), name
