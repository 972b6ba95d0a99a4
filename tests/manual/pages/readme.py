def earlier_work(reader):
    reader.sandbox.keepd("add", "gotcha", "Kiosk clock drifts", "Four minutes a week.")
    work = ("--focus", "Ticket expiry", "--next", "Test with a stale table")
    reader.chat.sync(*work, "--summary", "Expiry now uses the server clock.")


BEFORE = {"keepd brief": earlier_work, "Now add": lambda reader: reader.chat.fill(96)}
