from tests.support.chat import Chat


def two_early_compactions(reader):
    for _ in range(2):
        chat = Chat(reader.sandbox)
        chat.start()
        chat.use(217_100).prompt()
        chat.compact("auto", before=217_100)
        chat.use(20_000).prompt()


BEFORE = {"Now add": lambda reader: reader.chat.fill(96), "keepd status": two_early_compactions}
