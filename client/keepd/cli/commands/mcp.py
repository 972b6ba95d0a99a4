"""Serve keepd's tools to an agent over MCP, on standard input and output.

examples:
  keepd mcp --project ~/code/shop
"""

from keepd.cli.invocation import Invocation


def run(invocation: Invocation) -> None:
    from keepd.mcp.server import serve  # `keepd --help` loads this module, and needs none of the tools
    from keepd.mcp.workspace import settle_workspace

    serve(settle_workspace(invocation.project))
