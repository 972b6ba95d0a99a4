import contextlib

from hypothesis import given, settings
from hypothesis import strategies as st

from keepd_daemon.canon.batch import Batch
from keepd_daemon.canon.claims.add import checked_claim
from keepd_daemon.canon.claims.decide import annotated
from keepd_daemon.canon.claims.parse import Annotation
from keepd_daemon.canon.claims.to_record import record_for
from keepd_daemon.canon.records import RecordFile
from keepd_protocol.canon import ClaimDraft
from keepd_protocol.errors import KeepdError
from tests.support.canon import WORK, claim

NOW = "2026-11-04T01:00:00Z"
PIECES = [
    *(
        "\n",
        "\n\n",
        " ",
        "\t",
        "\r",
        "\u2028",
        "---",
        "word",
        "å",
        '"',
        "\\",
        ": ",
        "[",
        "#",
        "null",
        "- claim: ",
    ),
    *("## claim-20261103-001", "### curator-annotation", "decision: accept", "[SKIPPED: x]", "private: true"),
    *('<a id="fct-2026-11-03-001"></a>', "record_id: x", "links:", "<private>", "</private>"),
]
texts = st.lists(st.sampled_from(PIECES), max_size=14).map("".join)


@settings(max_examples=300)
@given(st.lists(texts | st.just(claim(1)), max_size=4).map("".join))
def test_any_text_is_read_without_loss(text):
    batch, file = Batch(text), RecordFile(text)
    assert batch.text == file.text == text
    for record in file.records:
        assert record.body in record.text and record.envelope in record.text
    for section in batch.sections:
        decision = section.decision
        section.mark("for a reason")
        (marked,) = Batch(section.text).sections
        assert (marked.skipped, marked.content) == ("for a reason", section.content)
        assert section.hidden or marked.decision == decision


@settings(max_examples=400)
@given(texts, texts, texts)
def test_no_text_can_forge_a_decision_or_a_record(text, summary, tag):
    with contextlib.suppress(KeepdError):
        new = checked_claim(ClaimDraft(text=text, summary=summary, tags=[tag]), NOW)
        (section,) = Batch(new.render("claim-20261103-002")).sections
        assert not (
            section.claim.curated or section.claim.read_error or section.claim.private or section.skipped
        )

        title = section.claim.proposed_summary or "Title"
        accepted = annotated(section, Annotation("accept", "fact", WORK, "fct-2026-11-03-002", title), "cli")
        (record,) = RecordFile(record_for(section.id, accepted.claim, "b.md").render(NOW)).records
        assert (record.get("summary"), record.body) == (title, section.claim.text)
        assert tuple(record.get_list("tags")) == section.claim.tags
