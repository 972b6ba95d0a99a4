def a_connected_host(reader):
    reader.sandbox.keepd("setup", "claude")
    reader.chat.prompt()


BEFORE = {"keepd doctor": a_connected_host}
