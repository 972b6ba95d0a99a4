def a_module(reader):
    (reader.sandbox.project / "src").mkdir()
    (reader.sandbox.project / "src/timeouts.py").write_text("MAX_WAIT = 60\n")
    reader.sandbox.commit()


BEFORE = {"keepd add": a_module}
STATUS = {"keepd check": 1}
