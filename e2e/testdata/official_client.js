// Starts a server with the official client, makes the calls on stdin, and prints all that it got.
import { readFileSync } from "node:fs";
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";

const [command, ...args] = process.argv.slice(2);
const client = new Client({ name: "test", version: "1" });
await client.connect(new StdioClientTransport({ command, args, env: process.env }));
const got = [await client.listTools()];
for (const call of JSON.parse(readFileSync(0))) got.push(await client.callTool(call));
await client.close();
console.log(JSON.stringify(got));
