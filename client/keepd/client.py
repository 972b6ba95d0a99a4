"""The Python API."""

from keepd.api.canon import CanonApi
from keepd.api.context import ContextApi
from keepd.api.history import HistoryApi
from keepd.api.hosts import HostsApi
from keepd.api.knowledge import KnowledgeApi
from keepd.api.overview import OverviewApi
from keepd.api.project import ProjectApi
from keepd.api.recall import RecallApi
from keepd.api.remote import RemoteApi
from keepd.api.review import ReviewApi
from keepd.api.sessions import SessionsApi
from keepd.api.upkeep import UpkeepApi


class Client(
    CanonApi,
    ContextApi,
    HistoryApi,
    HostsApi,
    KnowledgeApi,
    OverviewApi,
    ProjectApi,
    RecallApi,
    RemoteApi,
    ReviewApi,
    SessionsApi,
    UpkeepApi,
):
    """Everything the command line offers, for one project. The daemon is started when needed.

    Failures raise `KeepdError`. `call` sends any message of `keepd_protocol`.
    """
