BEFORE = {"keepd setup": lambda reader: (reader.sandbox.home / ".claude").mkdir()}
