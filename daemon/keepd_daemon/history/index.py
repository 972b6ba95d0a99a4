"""History's passages in a tantivy index on disk. It is a cache of the archive."""

import math
from collections.abc import Collection, Iterable
from itertools import pairwise

from msgspec import Struct
from tantivy import DocAddress, Document, Occur, Query, SchemaBuilder, Searcher

from keepd_daemon.hashing import blake2b
from keepd_daemon.history.passages import passages, with_identifier_parts
from keepd_daemon.history.segments import MAX_SEGMENT_WEIGHT, Segment, SegmentedIndex
from keepd_daemon.hook_priority import give_way
from keepd_daemon.text.terms import ANALYZER, folded, is_stop_term, query_terms

# Two neighbouring words of the query that stand together, with room for the stop words between them.
PAIR_WEIGHT, PAIR_SLOP = 0.5, 2
# Each further passage of a conversation counts for this much of the one before, so length alone cannot win.
NEXT_PASSAGE_WEIGHT = 0.25
MAX_QUERY_TERMS = 32
_PASSAGES_PER_ROUND = 300
# A passage weighs this much plus its length, which also bounds the number of short passages in a segment.
_PASSAGE_WEIGHT = 3000
_MAX_SMALL_SEGMENTS = 6

_builder = SchemaBuilder()
_builder.add_unsigned_field("conversation", indexed=True, fast=True)
_builder.add_unsigned_field("project", indexed=True, fast=True)
_builder.add_unsigned_field("turn", indexed=True, fast=True)
_builder.add_text_field("text", tokenizer_name="own", index_option="position")
_builder.add_bytes_field("shown", stored=True)
_SCHEMA = _builder.build()


class Hit(Struct, frozen=True):
    conversation: int  # its number in the catalog
    turn: int
    passage: str
    score: float


class HistoryIndex:
    """Additions are searchable after `commit`."""

    def __init__(self, directory: str) -> None:
        """Raise ValueError if the index in `directory` is corrupt."""
        self.storage = SegmentedIndex(directory, _SCHEMA, ANALYZER)

    @property
    def _searcher(self) -> Searcher:
        return self.storage.searcher

    @property
    def passages(self) -> int:
        return self._searcher.num_docs

    def add(self, conversation: int, project: str, turn: int, text: str) -> None:
        """A turn, or more of one. The text must be filtered and masked already."""
        for passage in passages(text):
            self._add_passage(conversation, _number(project), turn, passage)

    def commit(self) -> None:
        self.storage.commit()
        small = [segment for segment in self.storage.segments if segment.weight < MAX_SEGMENT_WEIGHT // 2]
        if len(small) > _MAX_SMALL_SEGMENTS:
            self._rewrite_segments(small, excluded_conversations=())

    def remove_conversations(self, conversations: Collection[int]) -> None:
        """Commit, then rewrite the segments that hold `conversations`, so that no file keeps their text."""
        self.commit()
        query, limit = _having("conversation", conversations), _PASSAGES_PER_ROUND
        while len(matches := self._searcher.search(query, limit, count=False).hits) == limit:
            limit *= 10
        if matches:
            ordinals = {address.segment_ord for _, address in matches}
            self._rewrite_segments([self.storage.segments[each] for each in ordinals], set(conversations))

    def _rewrite_segments(self, segments: list[Segment], excluded_conversations: Collection[int]) -> None:
        searcher = self._searcher
        for segment in segments:
            ordinal = self.storage.segments.index(segment)
            addresses = [DocAddress(ordinal, index) for index in range(segment.max_doc)]
            columns = (
                [int(value or 0) for value in searcher.fast_field_values(field, addresses)]
                for field in ("conversation", "project", "turn")
            )
            for address, conversation, project, turn in zip(addresses, *columns, strict=True):
                if conversation not in excluded_conversations:
                    give_way()
                    passage = bytes(searcher.doc(address)["shown"][0]).decode()
                    self._add_passage(conversation, project, turn, passage)
        self.storage.commit(removed=segments)

    def _add_passage(self, conversation: int, project: int, turn: int, passage: str) -> None:
        document = Document()
        document.add_unsigned("conversation", conversation)
        document.add_unsigned("project", project)
        document.add_unsigned("turn", turn)
        document.add_text("text", with_identifier_parts(passage))
        document.add_bytes("shown", passage.encode())
        self.storage.add_document(document, _PASSAGE_WEIGHT + len(passage))

    def close(self) -> None:
        self.storage.close()

    def frequency(self, term: str) -> int:
        return self._searcher.doc_freq("text", term)

    def completions(self, prefix: str, limit: int) -> list[str]:
        return [term for term, _ in self._searcher.terms_with_prefix("text", prefix, limit=limit)]

    def weights(self, query: str) -> dict[str, float]:
        """The rarer a word, the more a snippet should show it."""
        terms = query_terms(query)[:MAX_QUERY_TERMS]
        return {
            term: math.log(1 + self.passages / (1 + self._searcher.doc_freq("text", term))) for term in terms
        }

    def search(
        self,
        query: str,
        limit: int,
        projects: Iterable[str] | None = None,
        among: Iterable[int] | None = None,
        but: tuple[int, int] | None = None,
    ) -> list[Hit]:
        """The best conversations, each with its best passage. `but` names a turn to pass over."""
        searcher, wanted = self._searcher, [(Occur.Must, _matching(query))]
        if among is not None:
            wanted.append((Occur.Must, _having("conversation", among)))
        elif projects is not None:
            wanted.append((Occur.Must, _having("project", map(_number, projects))))
        if but:
            both = [(Occur.Must, _having("conversation", but[:1])), (Occur.Must, _having("turn", but[1:]))]
            wanted.append((Occur.MustNot, Query.boolean_query(both)))
        found: dict[int, list[tuple[float, DocAddress]]] = {}
        # A few long conversations can fill a round, so the next one leaves them out.
        while len(found) < limit:
            others = [(Occur.MustNot, _having("conversation", found))] if found else []
            hits = searcher.search(
                Query.boolean_query(wanted + others), _PASSAGES_PER_ROUND, count=False
            ).hits
            owners = searcher.fast_field_values("conversation", [address for _, address in hits])
            for owner, hit in zip(owners, hits, strict=True):
                found.setdefault(int(owner or 0), []).append(hit)
            if len(hits) < _PASSAGES_PER_ROUND:
                break
        scored = sorted(((_score(hits), hits[0][1]) for hits in found.values()), key=lambda each: -each[0])
        return [_hit(searcher, address, score) for score, address in scored[:limit]]


def _matching(query: str) -> Query:
    terms = [Query.term_query(_SCHEMA, "text", term, "freq") for term in query_terms(query)[:MAX_QUERY_TERMS]]
    words = [word for word in ANALYZER.analyze(folded(query, query=True)) if not is_stop_term(word)]
    pairs = [
        Query.boost_query(Query.phrase_query(_SCHEMA, "text", list(pair), PAIR_SLOP), PAIR_WEIGHT)
        for pair in dict.fromkeys(pairwise(words[:MAX_QUERY_TERMS]))
    ]
    return Query.boolean_query([(Occur.Should, each) for each in terms + pairs])


def _having(field: str, values: Iterable[int]) -> Query:
    values = list(values)
    if len(values) == 1:  # a term set is slower in each segment
        return Query.const_score_query(Query.term_query(_SCHEMA, field, values[0], "basic"), 0.0)
    return Query.const_score_query(Query.term_set_query(_SCHEMA, field, values), 0.0)


def _score(hits: list[tuple[float, DocAddress]]) -> float:
    return sum(score * NEXT_PASSAGE_WEIGHT**rank for rank, (score, _) in enumerate(hits))


def _hit(searcher: Searcher, address: DocAddress, score: float) -> Hit:
    conversation, turn = (
        int(searcher.fast_field_values(field, [address])[0] or 0) for field in ("conversation", "turn")
    )
    return Hit(conversation, turn, bytes(searcher.doc(address)["shown"][0]).decode(), score)


def _number(name: str) -> int:
    return int.from_bytes(blake2b(name.encode(), digest_size=8).digest()) >> 1
