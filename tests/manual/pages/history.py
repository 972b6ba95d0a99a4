from tests.support.history import edited, past_conversation, said


def two_transcripts(reader):
    sandbox = reader.sandbox
    sandbox.keepd("config", "set", "semantic_model", "false", "--global")
    fix = said(
        "Send it in parts, then", "Parts of 8 MB get through.", edited(sandbox.project / "src/upload.py")
    )
    past_conversation(
        sandbox, "5f2c81d0", said("The nightly upload times out", "The proxy cuts it at 60 s."), fix
    )
    past_conversation(sandbox, "9b07e3aa", said("Paint the kiosk's header teal"))


BEFORE = {"keepd history import": two_transcripts}
