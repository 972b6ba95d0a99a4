from tests.support.history import edited, past_conversation, ran, said


def one_transcript(reader):
    sandbox = reader.sandbox
    failure = ran("pytest", "Exit code 1\nE   RuntimeError: no running event loop", failed=True)
    past_conversation(
        sandbox,
        "5f2c81d0",
        said(
            "Add retries to the transport. Do NOT touch _client.py.",
            "Added.",
            edited(sandbox.project / "retry.py"),
        ),
        said("No, it must work on trio", "Changed.", ran("ruff check .")),
        said("run the tests", "One test still fails.", failure),
    )


BEFORE = {"keepd history import": one_transcript}
