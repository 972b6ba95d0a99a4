"""The table through Supabase's Data API, which is PostgREST. Imported only when it is used.

PostgREST cannot upsert on an index with an expression, and an upsert would overwrite blindly. So a row is
inserted with POST, and changed with a PATCH that also names the version that was read.
"""

import contextlib
import re
import time
from email.utils import parsedate_to_datetime
from urllib.parse import quote, urlencode

import httpx
import msgspec
from msgspec import Struct

from keepd_daemon.remote.table import (
    CONNECT_SECONDS,
    NO_TABLE_REMEDY,
    PAGE_ROWS,
    SILENCE_SECONDS,
    RemoteError,
    Row,
    Slot,
)
from keepd_daemon.remote.target import Target
from keepd_protocol.version import VERSION

MAX_REPLY_BYTES = 512 * 1024 * 1024
MAX_REPLY_SECONDS = 600
# Only the owner can end a pause or a restriction, so quick retries cannot succeed.
SUSPENDED_RETRY_SECONDS = 300

_COLUMNS = "memory_type,agent_id,key,updated_at"
_CHECK_KEY = "Use the project's secret or service_role key; a publishable one cannot write."
_REMEDIES = {
    401: _CHECK_KEY,
    403: _CHECK_KEY,
    404: f"Check supabase_url. {NO_TABLE_REMEDY}",
    413: "A file is larger than the server accepts; use postgres_url instead.",
    429: "Wait a while.",
}
_PROJECT_PAUSED, _SERVICE_RESTRICTED = 540, 402


class _Fault(Struct):
    code: str


class SupabaseTable:
    def __init__(self, target: Target) -> None:
        self._target = target
        self._tenant = {"org_id": target.org_id, "project_id": target.project_id}
        prefix = target.url.path.rstrip("/").removesuffix("/rest/v1")
        self._address = f"{target.url.scheme}://{target.url.hosts}{prefix}/rest/v1/memory"
        headers = {"apikey": target.key, "Accept": "application/json", "User-Agent": f"keepd/{VERSION}"}
        if not target.key.startswith("sb_"):  # the newer keys are no JWTs, and are refused as bearer tokens
            headers["Authorization"] = f"Bearer {target.key}"
        try:
            self._client = httpx.Client(
                headers=headers,
                timeout=httpx.Timeout(SILENCE_SECONDS, connect=CONNECT_SECONDS),
                follow_redirects=False,
                trust_env=target.url.scheme == "https",  # a proxy could read plain HTTP
            )
        except OSError, ValueError, ImportError, httpx.InvalidURL:
            message = "The daemon's proxy or certificate variables cannot be used."
            raise RemoteError(message, "Correct them, then run `keepd daemon stop`.") from None

    def page(self, offset: int, with_content: bool) -> list[Row]:
        columns = f"{_COLUMNS},content" if with_content else _COLUMNS
        paging = {"select": columns, "order": "id", "limit": str(PAGE_ROWS), "offset": str(offset)}
        return self._request("GET", _matching(self._tenant) | paging)

    def read(self, slot: Slot) -> Row | None:
        query = _matching(self._identity(slot)) | {"select": f"{_COLUMNS},content"}
        return next(iter(self._request("GET", query)), None)

    def insert(self, slot: Slot, content: str) -> Row | None:
        body = self._identity(slot) | {"content": content, "updated_at": "now()"}
        return next(iter(self._request("POST", {"select": _COLUMNS}, body)), None)

    def update(self, seen: Row, content: str) -> Row | None:
        query = _matching(self._identity(seen.slot) | {"updated_at": seen.updated_at}) | {"select": _COLUMNS}
        return next(iter(self._request("PATCH", query, {"content": content, "updated_at": "now()"})), None)

    def close(self) -> None:
        self._client.close()

    def _identity(self, slot: Slot) -> dict[str, str | None]:
        return {**self._tenant, **msgspec.structs.asdict(slot)}

    def _request(self, method: str, query: dict[str, str], body: object = None) -> list[Row]:
        url = f"{self._address}?{urlencode(query, quote_via=quote)}"
        content = msgspec.json.encode(body) if body else None
        headers = {"Content-Type": "application/json", "Prefer": "return=representation"} if body else {}
        try:
            with self._client.stream(method, url, content=content, headers=headers) as response:
                data = self._receive(response)
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            # Any other message can quote what the server sent.
            cause = str(error) if isinstance(error, httpx.ConnectError) else type(error).__name__
            message = f"Cannot reach {self._target.shown} ({cause})."
            raise RemoteError(message, "Check the network and supabase_url.") from None
        if response.status_code == 409 and method == "POST":
            return []
        if not response.is_success:
            raise self._refusal(response, data)
        try:
            return msgspec.json.decode(data, type=list[Row])
        except ValueError, RecursionError:
            message = f"{self._target.shown} did not answer with rows of the memory table."
            raise RemoteError(message, "Check supabase_url.") from None

    def _receive(self, response: httpx.Response) -> bytearray:
        data = bytearray()
        give_up_at = time.monotonic() + MAX_REPLY_SECONDS
        for chunk in response.iter_bytes():
            data += chunk
            if len(data) > MAX_REPLY_BYTES or time.monotonic() > give_up_at:
                raise RemoteError(f"The reply of {self._target.shown} does not end.", "Check supabase_url.")
        return data

    def _refusal(self, response: httpx.Response, data: bytearray) -> RemoteError:
        """The server's own words are left out: they can echo the key, and would reach the briefing."""
        status = response.status_code
        retry_after = _seconds_until(response.headers.get("Retry-After", ""))
        if status in (_PROJECT_PAUSED, _SERVICE_RESTRICTED):
            cause, remedy = _explain_suspension(status, data)
            message = f"{self._target.shown} answered HTTP {status}: {cause}."
            return RemoteError(message, remedy, max(retry_after, SUSPENDED_RETRY_SECONDS))
        cause = f"HTTP {status}"
        with contextlib.suppress(ValueError, RecursionError):
            code = msgspec.json.decode(data, type=_Fault).code
            cause += f", {code}" if re.fullmatch(r"PGRST\d{3}|[0-9A-Z]{5}", code) else ""
        if 300 <= status < 400:
            remedy = "keepd follows no redirect; set supabase_url to the final address."
        else:
            remedy = _REMEDIES.get(status, "See the server's log.")
        return RemoteError(f"{self._target.shown} answered {cause}.", remedy, retry_after)


def _explain_suspension(status: int, body: bytearray) -> tuple[str, str]:
    """Return the cause and the remedy of HTTP 540 or 402. No text of `body` is quoted."""
    if status == _PROJECT_PAUSED:
        return "the Supabase project is paused", "Resume it in the Supabase dashboard."
    if b"overdue_payment" in body:
        return (
            "Supabase restricted the project because a payment is overdue",
            "Pay the organization's invoices in the Supabase dashboard.",
        )
    return (
        "Supabase restricted the project, usually for an exceeded quota",
        "Check the organization's usage in the Supabase dashboard, then raise the plan or its spend cap,"
        " or wait for the next billing cycle.",
    )


def _matching(values: dict[str, str] | dict[str, str | None]) -> dict[str, str]:
    # After `eq.` the whole rest is the value; only lists and logical operators need quotes.
    return {column: "is.null" if value is None else f"eq.{value}" for column, value in values.items()}


def _seconds_until(retry_after: str) -> float:
    if re.fullmatch(r"[0-9]{1,9}", retry_after):
        return int(retry_after)
    try:
        return max(0.0, parsedate_to_datetime(retry_after).timestamp() - time.time())
    except ValueError, OverflowError:
        return 0
