import hashlib
import json

from keepd_daemon.canon.manifest import collation_key
from tests.support.canon import DATE, PROCESSED, SAMPLE, WORK, claim

MANIFEST = "core/meta/manifest.json"
EDGES = "core/meta/graph/edges.jsonl"


def sha256(text):
    return hashlib.sha256(text.encode()).hexdigest()


def test_the_samples_manifest_and_edges(apply, canon, sandbox):
    canon.write("core/agents/_index.md", "# Roles\n")
    canon.write("core/agents/arx/notes.md", "Prose.\n")
    canon.commit()
    apply(SAMPLE)
    assert "Edges: 3. Findings: none." in sandbox.keepd("canon", "verify").stdout

    now = json.loads(canon.read(MANIFEST))["last_updated"]
    edges = [
        (f"evt-{DATE}-002", "supersedes", f"evt-{DATE}-001"),
        (f"fct-{DATE}-002", "supersedes", f"fct-{DATE}-001"),
        (f"st-{DATE}-001", "derived_from", f"evt-{DATE}-001"),
    ]
    assert canon.read(EDGES) == "".join(
        f'{{"batch":"{now[:10]}","src":"{src}","rel":"{rel}","dst":"{dst}","at":"{now[:10]}"}}\n'
        for src, rel, dst in edges
    )
    collated = [
        "core/agents/_index.md",
        "core/agents/arx/notes.md",
        "core/agents/arx/PITFALLS.md",
        "core/user/identity/changelog.md",
        "core/user/identity/current.md",
        "core/user/knowledge/preferences.md",
        "core/user/knowledge/tooling.md",
        "core/user/state/current.md",
        "core/user/timeline/2026/11/03.md",
    ]
    checksums = {name: sha256(canon.read(name)) for name in sorted([*collated, "core/system/CANON.md"])}
    counts = {"events": 2, "facts": 3, "states": 1, "identities": 1, "competences": 1, "procedures": 0}
    expected = {
        "schema_version": "1.0",
        "last_updated": now,
        "record_counts": counts,
        "checksums": checksums,
        "reconciliation": {
            "strategy": "content-addressed-graph-rebuild",
            "record_file_count": 9,
            "record_checksum_digest": sha256("\n".join(f"{name}\t{checksums[name]}" for name in collated)),
            "edges_digest": sha256("\n".join("\t".join([*edge, "1"]) for edge in edges)),
        },
        "edges_count": 3,
    }
    assert canon.read(MANIFEST) == json.dumps(expected, indent=2) + "\n"
    assert (canon.subjects()[-1], canon.status()) == (f"memory: manifest update {now[:10]}", [])


def test_collation_is_icus_root_order():
    ordered = ["a\tz", "a_z", "a-z", "a.z", "a/z", "a0", "a10", "a2", "ab", "aB", "Ab", "áb", "ac", "B"]
    assert sorted(set(ordered), key=collation_key) == ordered


def test_each_flaw_is_named_with_its_file_and_line(apply, canon, client, sandbox):
    dangling = [{"rel": "supports", "target": "fct-2020-01-01-001"}]
    apply(*(claim(number) for number in range(1, 8)), claim(8, links=dangling))
    text = canon.read(WORK)
    records = text.split("<a id=")
    for number, (old, new) in {
        1: ("#claim-20261103-001", "#claim-20261103-404"),
        2: ("domain: work", 'domain: work\nsupersedes: "fct-2020-01-01-002"'),
        3: (f"### fct-{DATE}-003\n", ""),
        4: ("confidence: high\n", ""),
        5: ("status: active", "status: alive"),
        6: ("Body of claim 6.", ""),
    }.items():
        records[number] = records[number].replace(old, new)
    canon.write(WORK, "<a id=".join(records).replace(f'<a id="fct-{DATE}-007"></a>\n', ""))
    canon.write("core/user/knowledge/zoo.md", "# Zoo\n\n<a id=" + text.split("<a id=")[1])
    before = canon.read(WORK)

    found = [
        (
            finding.path,
            canon.read(finding.path).split("\n")[finding.line - 1],
            finding.message.partition(": ")[2],
        )
        for finding in client.canon_verify().findings
    ]
    assert found == [
        (WORK, "evidence:", f"evidence intake/pending/{DATE}.md#claim-20261103-404 does not lead to a claim"),
        (WORK, 'supersedes: "fct-2020-01-01-002"', "supersedes fct-2020-01-01-002, which does not exist"),
        (WORK, f'<a id="fct-{DATE}-003"></a>', "the heading is missing"),
        (WORK, f'<a id="fct-{DATE}-004"></a>', "the envelope lacks confidence"),
        (WORK, "status: alive", "status must be active or retracted or deprecated or corrected"),
        (WORK, f'<a id="fct-{DATE}-006"></a>', "the body is missing"),
        (WORK, f"### fct-{DATE}-007", "the anchor is missing"),
        (WORK, "links:", "supports link to unknown fct-2020-01-01-001; the edge is dropped"),
        ("core/user/knowledge/zoo.md", f"record_id: fct-{DATE}-001", f"duplicate id, first used at {WORK}:9"),
    ]
    assert (canon.read(EDGES), canon.read(WORK)) == ("", before)
    assert f"{WORK}:15: fct-{DATE}-001: evidence" in sandbox.keepd("canon", "verify", status=1).stdout


def test_archived_evidence_resolves_and_procedures_count(apply, canon, client):
    apply(claim(1))
    canon.write(f"intake/processed/archive/2026/11/{DATE}.md", canon.read(PROCESSED))
    (canon.root / PROCESSED).unlink()
    procedure = canon.read(WORK).replace("fct-", "prc-").replace("type: fact", "type: procedure")
    canon.write("core/agents/arx/PLAYBOOK.md", procedure)
    verified = client.canon_verify()
    assert (verified.findings, verified.record_counts["procedures"]) == ([], 1)


def test_verify_exits_2_when_it_cannot_run(sandbox):
    assert "keepd canon init" in sandbox.keepd("canon", "verify", status=2).stderr
    assert not (sandbox.home / ".local/share/keepd/canon").exists()
