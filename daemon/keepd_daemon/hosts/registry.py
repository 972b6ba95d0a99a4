"""The adapter of each host in the table."""

from importlib import import_module

from keepd_daemon.hosts.host import Host
from keepd_protocol.hosts import DEFAULT_HOST, GENERIC, KNOWN_HOSTS

HOSTS: dict[str, Host] = {
    name: import_module(f"{__package__}.{name}.adapter").HOST for name in (*KNOWN_HOSTS, GENERIC.name)
}
USUAL_HOST = HOSTS[DEFAULT_HOST.name]
