"""Starts a server with the official client, makes the calls on stdin, and prints all that it got."""

import asyncio
import json
import os
import sys

from mcp import Client, StdioServerParameters


async def main():
    server = StdioServerParameters(command=sys.argv[1], args=sys.argv[2:], env=dict(os.environ))
    async with Client(server) as client:
        got = [await client.list_tools()]
        for call in json.load(sys.stdin):
            got.append(await client.call_tool(call["name"], call["arguments"]))
    print(json.dumps([item.model_dump(mode="json", by_alias=True, exclude_none=True) for item in got]))


asyncio.run(main())
