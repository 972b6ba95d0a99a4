"""Opening a remote. Only here are httpx and psycopg loaded."""

from contextlib import AbstractContextManager, closing
from importlib.resources import files
from typing import TYPE_CHECKING

from keepd_daemon.extras import how_to_install
from keepd_daemon.remote.table import RemoteError, Table
from keepd_daemon.remote.target import Target
from keepd_protocol.errors import ErrorCode, KeepdError

if TYPE_CHECKING:
    from keepd_daemon.remote.postgres import PostgresTable


def open_table(target: Target) -> AbstractContextManager[Table]:
    if target.kind == "postgres":
        return closing(_open_postgres(target))
    from keepd_daemon.remote.supabase import SupabaseTable

    return closing(SupabaseTable(target))


def schema_sql() -> str:
    return (files("keepd_daemon.remote") / "schema.sql").read_text()


def apply_schema(target: Target) -> None:
    if target.kind != "postgres":
        remedy = "Run the output of `keepd remote schema` in Supabase's SQL editor."
        raise KeepdError(ErrorCode.INVALID, "Supabase's Data API cannot create a table.", remedy)
    with closing(_open_postgres(target)) as table:
        table.apply(schema_sql())


def _open_postgres(target: Target) -> PostgresTable:
    try:
        from keepd_daemon.remote.postgres import PostgresTable
    except ImportError:
        message = "postgres_url needs psycopg, from the extra keepd[postgres], which is not installed."
        raise RemoteError(message, how_to_install("postgres")) from None
    return PostgresTable(target)
