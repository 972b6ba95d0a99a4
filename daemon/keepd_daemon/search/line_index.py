"""The public text of some collections' files, in blocks of whole lines, indexed by trigram and word."""

from collections.abc import Callable, Iterator

from msgspec import Struct
from tantivy import TextAnalyzerBuilder, Tokenizer

from keepd_daemon.disk.reading import MAX_DOCUMENT_BYTES
from keepd_daemon.entries.erased_text import read_masked_text
from keepd_daemon.search import engine
from keepd_daemon.search.cache import IndexCache, ReadFile
from keepd_daemon.search.documents import Documents
from keepd_daemon.search.mirror import File, Mirror
from keepd_daemon.text.privacy import public_file

BLOCK_CHARACTERS = 2048
MAX_QUERY_TERMS = 48
# The rarest few rule out nearly as much as all of them, and common ones are slow to intersect.
_USED_TERMS = 12
_FEW_BLOCKS = 200
_BLOCKS_PER_REPORT = 25

_TRIGRAMS = TextAnalyzerBuilder(Tokenizer.ngram(3, 3)).build()


class Block(Struct, frozen=True, gc=False):
    path: str
    position: int  # among the file's blocks
    line: int
    text: bytes  # UTF-8, ending in a newline
    verbatim: bool  # else it is an entry's text, all of which is reported at the entry's line


class LineIndex(Mirror):
    def __init__(self, cache: IndexCache | None = None) -> None:
        super().__init__(cache)
        self._documents = Documents(_TRIGRAMS, _fields, lambda block: block.text, cache)
        self._blocks = self._documents.items
        self._numbers: dict[str, list[int]] = {}

    @property
    def _engine(self) -> engine.Engine:
        return self._documents.engine

    def candidates(self, required: list[str]) -> list[Block]:
        """In order, the blocks that may hold all these strings, in any letter case."""
        texts = [text.casefold() for text in required]
        # In a lot of prose every trigram is common, where a word is not.
        terms = self._engine.rarest_first("words", _distinct(_inner_words, texts))
        if not terms or terms[0].frequency > _FEW_BLOCKS:
            terms = sorted(terms + self._engine.rarest_first("text", _distinct(_TRIGRAMS.analyze, texts)))
        if not terms:
            return [self._blocks[number] for path in sorted(self._numbers) for number in self._numbers[path]]
        found = self._engine.holding(terms[:_USED_TERMS])
        return sorted(
            (self._blocks[number] for number in found), key=lambda block: (block.path, block.position)
        )

    def following(self, block: Block) -> Block | None:
        with self.lock:
            numbers = self._numbers.get(block.path, [])[block.position + 1 : block.position + 2]
            return self._blocks[numbers[0]] if numbers and block.verbatim else None

    def _read(self, file: File) -> None:
        path, known = file.path.location, self._numbers.get(file.path.location, [])
        verbatim = path.lower().endswith(".md")
        if file.signature and file.signature.size > MAX_DOCUMENT_BYTES:
            file.collection.read(file.path)  # raises if its store takes no file of this size
        if verbatim:
            content = read_masked_text(file.path)
            pieces = blocks_of(public_file(content.text) if content else "")
        else:  # in JSON, an escape could hide a private tag from the filter
            pieces = (
                (entry.line, f"{entry.title}\n{entry.body}\n") for entry in file.collection.read(file.path)
            )
        old = {self._blocks[number].text: number for number in known}
        numbers: list[int] = []
        for line, piece in pieces:
            text = piece.encode(errors="replace")
            if number := old.pop(text, 0):
                text = self._blocks[number].text  # so that the file is not in memory twice meanwhile
            block = Block(path, len(numbers), line, text, verbatim)
            number = number or self._documents.add(block)
            self._blocks[number] = block
            numbers.append(number)
            if not len(numbers) % _BLOCKS_PER_REPORT:
                self._report(f"Reading line {line:,} of {file.path.name}")
        self._numbers[path] = numbers
        self._remove(list(set(known).difference(numbers)))

    def _drop(self, path: str) -> None:
        self._remove(self._numbers.pop(path, []))

    def _commit(self, files: list[ReadFile], read_at: float) -> list[str]:
        return [block.path for block in self._documents.commit(files, read_at, self._report)]

    def _remove(self, numbers: list[int]) -> None:
        for number in numbers:
            self._documents.remove(number)


def _fields(block: Block) -> engine.Fields:
    folded = block.text.decode().casefold()
    return engine.Fields(folded, words=folded)


def _inner_words(text: str) -> list[str]:
    """Those that are whole wherever the text stands. The first and the last may go on beyond it."""
    return engine.WORDS.analyze(f"x{text}x")[1:-1]


def _distinct(split: Callable[[str], list[str]], texts: list[str]) -> list[str]:
    return list(dict.fromkeys(term for text in texts for term in split(text)))[:MAX_QUERY_TERMS]


def blocks_of(text: str) -> Iterator[tuple[int, str]]:
    """Each with its first line. Cuts depend on the lines nearby, so an edit changes only a few pieces."""
    start, line = 0, 1
    while start < len(text):
        first = text.find("\n", start + BLOCK_CHARACTERS // 2) + 1 or len(text)
        last = text.find("\n", first + BLOCK_CHARACTERS) + 1 or len(text)
        # After the longest line in reach, which two runs that start at different places soon agree on.
        reach = text[first:last]
        longest = max(reach.split("\n"), key=len)
        end = last if last == len(text) else first + reach.find(longest) + len(longest) + 1
        piece = text[start:end]
        yield line, piece if piece.endswith("\n") else f"{piece}\n"
        start, line = end, line + piece.count("\n")
