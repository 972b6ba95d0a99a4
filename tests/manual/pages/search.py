def a_few_entries(reader):
    keepd = reader.sandbox.keepd
    keepd("config", "set", "semantic_model", "false", "--global")
    keepd("add", "gotcha", "Kiosk clock drifts", "Four minutes a week; never trust it for expiry.")
    keepd("add", "decision", "Cache fares for a day", "Tables change nightly.")
    keepd("search", "fares")  # only the first search hints at search by meaning


BEFORE = {"keepd search": a_few_entries}
