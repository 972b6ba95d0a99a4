"""The table through a direct connection. Imported only when it is used, as psycopg is an extra."""

import contextlib
import os
import socket
import threading
from collections.abc import Iterator, Mapping
from typing import Any

import psycopg
from msgspec.structs import asdict
from psycopg.conninfo import conninfo_to_dict, make_conninfo

from keepd_daemon.remote.table import CONNECT_SECONDS, NO_TABLE_REMEDY, PAGE_ROWS, RemoteError, Row, Slot
from keepd_daemon.remote.target import Target, is_loopback
from keepd_daemon.text.cleaning import one_line, shorten
from keepd_daemon.text.urls import HIDDEN
from keepd_protocol.errors import ErrorCode, KeepdError

STATEMENT_SECONDS = 120

# As JSON writes it, which depends on no DateStyle.
_COLUMNS = "memory_type, agent_id, key, to_json(updated_at) #>> '{}'"
_OF_PROJECT = "org_id = %(org_id)s and project_id = %(project_id)s"
_IN_SLOT = (
    f"{_OF_PROJECT} and memory_type = %(memory_type)s"
    " and coalesce(agent_id, '') = coalesce(%(agent_id)s, '') and key = %(key)s"
)
_INSERT = (
    "insert into memory (org_id, project_id, memory_type, agent_id, key, content, updated_at)"
    " values (%(org_id)s, %(project_id)s, %(memory_type)s, %(agent_id)s, %(key)s, %(content)s, now())"
    f" on conflict do nothing returning {_COLUMNS}"
)
_UPDATE = (
    f"update memory set content = %(content)s, updated_at = now() where {_IN_SLOT}"
    f" and updated_at is not distinct from %(updated_at)s::timestamptz returning {_COLUMNS}"
)


class PostgresTable:
    def __init__(self, target: Target) -> None:
        self._target = target
        self._tenant = {"org_id": target.org_id, "project_id": target.project_id}
        with self._explained():
            # No prepared statements, which a pooler in transaction mode cannot keep.
            self._connection = psycopg.connect(_conninfo(target), autocommit=True, prepare_threshold=None)

    def page(self, offset: int, with_content: bool) -> list[Row]:
        columns = f"{_COLUMNS}, content" if with_content else _COLUMNS
        query = f"select {columns} from memory where {_OF_PROJECT} order by id limit %(rows)s offset %(at)s"
        return self._rows(query, {"rows": PAGE_ROWS, "at": offset})

    def read(self, slot: Slot) -> Row | None:
        return self._one(f"select {_COLUMNS}, content from memory where {_IN_SLOT}", asdict(slot))

    def insert(self, slot: Slot, content: str) -> Row | None:
        return self._one(_INSERT, asdict(slot) | {"content": content})

    def update(self, seen: Row, content: str) -> Row | None:
        return self._one(_UPDATE, asdict(seen) | {"content": content})

    def apply(self, schema: str) -> None:
        with self._transaction():
            self._connection.execute(schema)

    def close(self) -> None:
        self._connection.close()

    def _one(self, query: str, values: Mapping[str, object]) -> Row | None:
        return next(iter(self._rows(query, values)), None)

    def _rows(self, query: str, values: Mapping[str, object]) -> list[Row]:
        with self._transaction():
            # Row-level security reads this. It is set each time, since a pooler may change the session.
            self._connection.execute("select set_config('app.org_id', %(org_id)s, true)", self._tenant)
            return [Row(*found) for found in self._connection.execute(query, {**self._tenant, **values})]

    @contextlib.contextmanager
    def _transaction(self) -> Iterator[None]:
        # A frozen server enforces no statement_timeout, so the wait is ended from this side.
        watchdog = threading.Timer(STATEMENT_SECONDS, self._hang_up)
        watchdog.daemon = True
        watchdog.start()
        try:
            with self._explained(), self._connection.transaction():
                yield
        finally:
            watchdog.cancel()

    def _hang_up(self) -> None:
        with (
            contextlib.suppress(OSError, psycopg.Error),
            socket.socket(fileno=os.dup(self._connection.fileno())) as line,
        ):
            line.shutdown(socket.SHUT_RDWR)

    @contextlib.contextmanager
    def _explained(self) -> Iterator[None]:
        shown = self._target.shown
        try:
            yield
        except psycopg.errors.UndefinedTable:
            raise RemoteError(f"{shown} has no table `memory`.", NO_TABLE_REMEDY) from None
        except (psycopg.Error, UnicodeError) as error:
            cause = str(error).partition("\n")[0].removeprefix("connection failed: ")
            for secret in filter(None, [*self._target.url.secrets, self._target.key]):
                cause = cause.replace(secret, HIDDEN)
            message = f"{shown} failed: {shorten(one_line(cause), 300).rstrip('.')}."
            if "no password supplied" in cause:
                raise RemoteError(message, "Put it in ~/.pgpass, or in KEEPD_POSTGRES_PASSWORD.") from None
            raise RemoteError(message, "Check the server and postgres_url.") from None


def _conninfo(target: Target) -> str:
    try:
        given: dict[str, Any] = conninfo_to_dict(target.address)
    except psycopg.Error, UnicodeError:
        # libpq quotes the part it stumbled on, which may be the password.
        remedy = "Check its parameters, and percent-encode the password."
        raise KeepdError(ErrorCode.INVALID, "PostgreSQL cannot read postgres_url.", remedy) from None
    hosts = f"{given.get('host', '')},{given.get('hostaddr', '')}".split(",")
    local = all(not host or host.startswith("/") or is_loopback(host) for host in hosts)
    defaults: dict[str, Any] = {
        "connect_timeout": CONNECT_SECONDS,
        "application_name": "keepd",
        "sslmode": "prefer" if local else "require",  # libpq's own default falls back to plain text
    }
    password = {"password": target.key} if target.key else {}
    return make_conninfo("", **(defaults | given | password | {"client_encoding": "UTF8"}))
