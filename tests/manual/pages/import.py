def a_record(reader):
    reader.sandbox.keepd("config", "set", "semantic_model", "false", "--global")
    text = (
        "# 2. Queue in Postgres\n\nDate: 2025-03-04\n\n## Status\n\nAccepted\n\n## Decision\n\nOne table.\n"
    )
    reader.sandbox.write(reader.sandbox.project / "docs/adr/0002-queue.md", text)
    reader.sandbox.keepd("search", "fares")  # only the first search hints at search by meaning


def two_notes(reader):
    reader.sandbox.write("notes/api/paging.md", "# Paging\n\nThe feed returns 50 sailings a page.\n")
    reader.sandbox.write("notes/api/zones.md", "# Time zones\n\nAll times are UTC.\n")


BEFORE = {"keepd config": a_record, "keepd import": two_notes}
