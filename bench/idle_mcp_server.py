"""An MCP server that answers at once and does nothing. What a hook to it costs is the host's own share."""

import json
import sys


def serve():
    for request in map(json.loads, sys.stdin.buffer):
        results = {
            "initialize": {
                "protocolVersion": request.get("params", {}).get("protocolVersion"),
                "capabilities": {"tools": {}},
                "serverInfo": {"name": "idle", "version": "1"},
            },
            "tools/list": {"tools": []},
            "tools/call": {"content": [{"type": "text", "text": ""}]},
        }
        reply = {"error": {"code": -32601, "message": "Method not found"}}
        reply = {"result": results[request["method"]]} if request["method"] in results else reply
        if "id" in request:
            print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **reply}), flush=True)


if __name__ == "__main__":
    serve()
