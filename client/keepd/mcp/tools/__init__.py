"""The tools, one module per topic."""

from typing import Any

from keepd.mcp.tool import Tool
from keepd.mcp.tools import memory, recall, review, sessions


def all_tools() -> dict[str, Tool[Any]]:
    return {tool.name: tool for topic in (memory, recall, review, sessions) for tool in topic.TOOLS}
