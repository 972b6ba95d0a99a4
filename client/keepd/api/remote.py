from keepd.connection import Connection
from keepd_protocol.remote import GetRemoteStatus, GetSchema, Pull, Pulled, Push, Pushed, RemoteStatus, Schema


class RemoteApi(Connection):
    def remote_push(self) -> Pushed:
        """Send what the remote lacks, without private text."""
        return self.call(Push())

    def remote_pull(self) -> Pulled:
        """Add what this machine lacks from the remote."""
        return self.call(Pull())

    def remote_status(self) -> RemoteStatus:
        """The remote, and what waits to be sent to it."""
        return self.call(GetRemoteStatus())

    def remote_schema(self, *, apply: bool = False) -> Schema:
        """The SQL that creates the remote's table. With `apply`, it is run too."""
        return self.call(GetSchema(apply))
