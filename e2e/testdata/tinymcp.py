"""The least of an MCP server. Its tools are functions without arguments."""

import json
import sys


def call(tool):
    try:
        return {"content": [{"type": "text", "text": str(tool())}]}
    except (OSError, ValueError) as error:
        return {"content": [{"type": "text", "text": repr(error)}], "isError": True}


def serve(*functions):
    tools = {function.__name__: function for function in functions}
    listing = [{"name": name, "inputSchema": {"type": "object"}} for name in tools]
    methods = {
        "initialize": lambda _: {
            "protocolVersion": "2025-06-18",
            "capabilities": {"tools": {}},
            "serverInfo": {"name": "sample", "version": "1.0.0"},
        },
        "tools/list": lambda _: {"tools": listing},
        "tools/call": lambda params: call(tools[params["name"]]),
    }
    for request in map(json.loads, sys.stdin):
        if "id" not in request:
            continue
        reply = {"jsonrpc": "2.0", "id": request["id"]}
        if method := methods.get(request["method"]):
            reply["result"] = method(request.get("params"))
        else:
            reply["error"] = {"code": -32601, "message": "Method not found"}
        print(json.dumps(reply), flush=True)
