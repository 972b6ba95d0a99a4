"""A tantivy index, whose documents are known by number."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

from tantivy import (
    Document,
    FieldType,
    Filter,
    Index,
    IndexWriter,
    Occur,
    Query,
    SchemaBuilder,
    TextAnalyzer,
    TextAnalyzerBuilder,
    Tokenizer,
)

_WRITER_BYTES = 24_000_000
# Waking the writer's thread for each document can put this one aside while it holds the interpreter.
_DOCUMENTS_PER_BATCH = 200

_builder = SchemaBuilder()
_builder.add_unsigned_field("number", indexed=True, fast=True)
_builder.add_unsigned_field("day", fast=True)
_builder.add_unsigned_field("recency", fast=True)  # the day, then the number
_builder.add_text_field("text", tokenizer_name="own", index_option="freq")
_builder.add_text_field("words", tokenizer_name="words", index_option="basic")
_builder.add_text_field("label", tokenizer_name="raw", index_option="basic")
_SCHEMA = _builder.build()
# Runs of letters and digits, as they are. A long one is data that nobody types.
WORDS = TextAnalyzerBuilder(Tokenizer.simple()).filter(Filter.remove_long(40)).build()


class Term(NamedTuple):
    frequency: int  # no more documents than this hold it
    field: str
    text: str


class Fields(NamedTuple):
    text: str
    labels: Iterable[str] = ()
    day: int = 0
    words: str = ""


class Engine:
    """Changes show after `commit`. One thread at a time may use it."""

    def __init__(self, analyzer: TextAnalyzer, folder: str | None = None) -> None:
        """With a folder, its files are mapped into memory, and a fault of the disk raises ValueError."""
        self._index = Index(_SCHEMA, folder)
        self._index.config_reader("manual")
        self._index.register_tokenizer("own", analyzer)
        self._index.register_tokenizer("words", WORDS)
        self._searcher = self._index.searcher()
        self._writer: IndexWriter | None = None
        self._waiting: list[Document] = []

    def add(self, number: int, fields: Fields) -> None:
        text, labels, day, words = fields
        document = Document()
        document.add_unsigned("number", number)
        document.add_unsigned("day", day)
        document.add_unsigned("recency", (day << 32) + number)
        document.add_text("text", text)
        if words:
            document.add_text("words", words)
        for label in labels:
            document.add_text("label", label)
        self._waiting.append(document)

    def hand_over_batch(self) -> None:
        """Call this after each `add`."""
        if len(self._waiting) >= _DOCUMENTS_PER_BATCH:
            self._hand_over()

    def remove(self, numbers: list[int]) -> None:
        if numbers:
            self._hand_over()
            self._open().delete_documents_by_query(numbered(numbers))

    def commit(self) -> None:
        self._hand_over()
        # A writer holds six threads and an arena, so none is kept between changes.
        writer, self._writer = self._writer, None
        if writer:
            try:
                writer.commit()
            finally:
                writer.wait_merging_threads()
            self._index.reload()
            self._searcher = self._index.searcher()

    def best(self, query: Query, limit: int) -> dict[int, float]:
        """Scores by number, the highest first."""
        hits = self._searcher.search(query, max(1, min(limit, self._searcher.num_docs)), count=False).hits
        numbers = self._searcher.fast_field_values("number", [address for _, address in hits])
        return {int(number or 0): hit[0] for number, hit in zip(numbers, hits, strict=True)}

    def holding(self, terms: list[Term]) -> list[int]:
        """The documents that hold all of these."""
        each = [(Occur.Must, Query.term_query(_SCHEMA, term.field, term.text, "basic")) for term in terms]
        most = max(1, min(terms).frequency)
        hits = self._searcher.search(
            Query.boolean_query(each), most, count=False, order_by_field="number"
        ).hits
        return [number for number, _ in hits]

    def rarest_first(self, field: Literal["text", "words"], texts: Iterable[str]) -> list[Term]:
        return sorted(Term(self._searcher.doc_freq(field, text), field, text) for text in texts)

    def latest(self, conditions: list[Query], limit: int) -> list[int]:
        query, limit = narrowed(Query.all_query(), conditions), max(1, min(limit, self._searcher.num_docs))
        hits = self._searcher.search(query, limit, count=False, order_by_field="recency").hits
        numbers = self._searcher.fast_field_values("number", [address for _, address in hits])
        return [int(number or 0) for number in numbers]

    def completions(self, prefix: str, limit: int) -> list[str]:
        """The commonest terms that start with it."""
        return [term for term, _ in self._searcher.terms_with_prefix("text", prefix, limit=limit)]

    def frequency(self, term: str) -> int:
        """How many documents hold the term. Removed ones count until their segment is merged."""
        return min(self._searcher.doc_freq("text", term), self._searcher.num_docs)

    def _hand_over(self) -> None:
        waiting, self._waiting = self._waiting, []
        for document in waiting:
            self._open().add_document(document)

    def _open(self) -> IndexWriter:
        self._writer = self._writer or self._index.writer(_WRITER_BYTES, 1)
        return self._writer


def any_term(boosts: dict[str, float]) -> Query:
    boosted = (Query.boost_query(_term(term), boost) for term, boost in boosts.items())
    return Query.boolean_query([(Occur.Should, query) for query in boosted])


def every_term(terms: Iterable[str]) -> Query:
    return Query.boolean_query([(Occur.Must, _term(term)) for term in terms])


def labelled(labels: Iterable[str]) -> Query:
    """For a few labels. A set query builds an automaton first, which costs more than most searches."""
    each = (Query.term_query(_SCHEMA, "label", label, "basic") for label in labels)
    return Query.boolean_query([(Occur.Should, query) for query in each])


def numbered(numbers: Iterable[int]) -> Query:
    return Query.term_set_query(_SCHEMA, "number", list(numbers))


def between(first_day: int, last_day: int) -> Query:
    return Query.range_query(_SCHEMA, "day", FieldType.Unsigned, first_day, last_day)


def narrowed(query: Query, conditions: list[Query]) -> Query:
    """The conditions add nothing to the score."""
    unscored = [(Occur.Must, Query.const_score_query(condition, 0.0)) for condition in conditions]
    return Query.boolean_query([(Occur.Must, query), *unscored]) if conditions else query


def _term(term: str) -> Query:
    return Query.term_query(_SCHEMA, "text", term, "freq")
