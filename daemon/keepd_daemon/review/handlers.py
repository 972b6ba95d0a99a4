"""The review inbox's requests."""

from collections.abc import Iterator

import msgspec
from msgspec.structs import replace

from keepd_daemon.conversations.registry import Registry
from keepd_daemon.review.deriving import with_derived_fields
from keepd_daemon.review.hooks import Reviewer, review_context
from keepd_daemon.review.inbox import read_inbox
from keepd_daemon.review.proposal_kind import ReviewContext
from keepd_daemon.review.service import Review
from keepd_daemon.search.service import SearchService
from keepd_daemon.server.call import Call
from keepd_daemon.server.routes import Route, route
from keepd_daemon.text.entry import Entry, Scope
from keepd_daemon.text.proposals import HEADING, find_proposals
from keepd_protocol import review as messages
from keepd_protocol.errors import ErrorCode, KeepdError
from keepd_protocol.overview import Inbox, OutlineReview
from keepd_protocol.recall import Hit, Search, Where

MAX_TEXT_CHARACTERS = 4 * 1024 * 1024
SEARCHED_FOR_SIMILAR = 12


class ReviewHandlers:
    def __init__(self, review: Review, reviewer: Reviewer, registry: Registry, search: SearchService) -> None:
        self._review = review
        self._reviewer = reviewer
        self._registry = registry
        self._search = search

    def routes(self) -> list[Route]:
        return [
            route(messages.Propose, self.propose),
            route(messages.ListReview, self.list_review),
            route(messages.ShowReview, self.show_review),
            route(messages.EditReview, self.edit_review),
            route(messages.Decide, self.decide),
            route(messages.ReviewHistory, self.history),
            route(OutlineReview, self.outline),
        ]

    def propose(self, call: Call, request: messages.Propose) -> list[messages.Offered]:
        if len(request.text) > MAX_TEXT_CHARACTERS:
            message = f"The text is longer than {MAX_TEXT_CHARACTERS:,} characters."
            raise KeepdError(ErrorCode.TOO_LARGE, message, "Send only the proposals.")
        proposals = [*find_proposals(request.text), *map(with_derived_fields, request.proposals)]
        if not proposals:
            message = f"The text has no `{HEADING}` block outside code fences and private text."
            raise KeepdError(ErrorCode.INVALID, message, "`keepd propose --help` shows one.")
        context = self._context(call, request.conversation)
        offers = self._review.propose(context, proposals, call.commit)
        self._reviewer.announce(context.conversation, offers)
        return offers

    def list_review(self, call: Call, request: messages.ListReview) -> list[messages.ReviewItem]:
        return self._review.items(self._context(call), ["pending", *["deferred"] * request.deferred])

    def show_review(self, call: Call, request: messages.ShowReview) -> messages.ReviewItem:
        return self._review.item(self._context(call), request.id)

    def edit_review(self, call: Call, request: messages.EditReview) -> messages.ReviewItem:
        review, context = self._review, self._context(call)
        return review.item(context, call.commit_once(lambda: review.edit_plan(context, request)))

    def decide(self, call: Call, request: messages.Decide) -> list[messages.Decided]:
        return self._review.decide(self._context(call), request.decisions, call.commit)

    def history(self, call: Call, request: messages.ReviewHistory) -> list[messages.Verdict]:
        return msgspec.convert(read_inbox(call.project).decided, list[messages.Verdict], from_attributes=True)

    def outline(self, call: Call, request: OutlineReview) -> Inbox:
        context = self._context(call)
        problems = (f"{problem.message} {problem.remedy}" for problem in self._review.problems(context))
        items = sorted(self._review.waiting(context), key=lambda item: item.proposed_at)
        return Inbox(items, list(dict.fromkeys(problems)))

    def offer(self, call: Call, proposal: messages.Proposal) -> messages.Offered:
        """For another feature's request, which has a reply of its own."""
        context = self._context(call)
        offers = self._review.propose(context, [proposal])
        self._reviewer.announce(context.conversation, offers)
        return offers[0]

    def approve(self, call: Call, item_id: str) -> messages.Decided:
        return self._review.decide(self._context(call), [messages.Decision(item_id, "approve")])[0]

    def pending_review(self, call: Call) -> int:
        """For a sync to mention, unless the user wants nothing volunteered."""
        waiting = self._review.waiting(self._context(call)) if call.config.settings.suggest_memories else []
        return sum(item.state == "pending" for item in waiting)

    def handed_over(self, call: Call) -> str:
        return self._reviewer.handed_over(replace(self._context(call), search=lambda _: ()))

    def _context(self, call: Call, conversation: str | None = None) -> ReviewContext:
        def search(text: str) -> Iterator[Entry]:
            request = Search(text, SEARCHED_FOR_SIMILAR, where=Where(include_global=True))
            hits = self._search.finder(call).search(request).hits
            yield from (_as_entry(hit) for hit in hits if not hit.superseded_by)

        conversation = call.conversation(conversation)
        context = review_context(self._registry, call.project, call.config, call.caller.channel, conversation)
        return replace(context, search=search)


def _as_entry(hit: Hit) -> Entry:
    return Entry(hit.id, hit.kind, hit.title, hit.snippet, hit.date, hit.path, hit.line, Scope(hit.scope))
