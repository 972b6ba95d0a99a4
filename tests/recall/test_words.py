"""Words in other forms than the one that was written."""

from tests.support.sandbox import wait_for

FORMS = {
    "Russian": ("Перезапускайте новые серверы ночью.", ["сервер", "СЕРВЕРАМИ", "новый", "ночь"]),
    "Stress": ("Ёлки стоят у доро\u0301ги.", ["елка", "ёлкой", "дорога"]),
    "Identifier": ("Вызови получитьДанные сначала.", ["получить_данные", "ПолучитьДанные"]),
    "Greek": ("Οι χρήστες του κόσμου.", ["κόσμος", "ΚΟΣΜΟΣ", "χρηστης"]),
    "Arabic": ("قرأت الكتاب أمس", ["كتاب", "بالكتاب"]),
    "Tamil": ("மரத்தில் பறவை", ["மரம்"]),
}


def test_other_scripts_are_stemmed(facts, titles):
    facts(*((f"2026-02-{n + 1:02}", name, body) for n, (name, (body, _)) in enumerate(FORMS.items())))
    wanted = {query: [name] for name, (_, queries) in FORMS.items() for query in queries}
    assert {query: titles(query) for query in wanted} == wanted


def test_the_start_of_a_word_finds_it(client, facts, titles):
    facts(
        ("2026-01-01", "Cluster", "Filler words here. " * 40 + "Kubernetes authentication uses tokens."),
        ("2026-01-02", "Russian", "Конфигурация лежит рядом."),
        ("2026-01-03", "Contract", "The contract has code E4041."),
    )
    for query in ("kube", "auth", "KUBE auth", "authentica", "where is kubern?"):
        assert titles(query) == ["Cluster"], query
    assert "Kubernetes" in client.search("kube")[0].snippet
    assert titles("конфиг") == ["Russian"]
    assert [query for query in ("ku", "bernetes", "contractxyz", "E404") if titles(query)] == []


def test_the_whole_word_comes_first_and_suffices_when_it_finds_enough(facts, titles):
    longer = ("2026-01-01", "Longer", "Ask the author.")
    exact = [(f"2026-02-0{n + 1}", f"Exact {n}", "Ask the auth team about it first.") for n in range(3)]
    facts(longer, exact[0])
    assert titles("auth") == ["Exact 0", "Longer"]
    facts(longer, *exact)
    wait_for(lambda: sorted(titles("auth")) == ["Exact 0", "Exact 1", "Exact 2"])
