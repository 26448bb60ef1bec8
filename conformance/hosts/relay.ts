// Takes calls on stdin as `realm acp` does, and makes each with an official client.
// Usage: node relay.js acp|handshake|2026-07-28 SERVER [ARGUMENT]...

import assert from "node:assert/strict";
import { createInterface } from "node:readline";
import * as acp from "./acp.js";
import * as mcp from "./mcp.js";

type Call = Record<string, Record<string, unknown>>;
type Caller = (call: Call, signal: AbortSignal) => Promise<unknown>;

async function connect(style: string, command: string, args: string[]): Promise<Caller> {
  if (style === "acp") {
    const agent = await acp.connect(command, args);
    return (call, cancellationSignal) => agent.request("_realm/tool", call, { cancellationSignal });
  }
  const client = await mcp.connect(style, command, args);
  await client.listTools();
  return async (call, signal) => {
    const [name = "", values = {}] = Object.entries(call)[0] ?? [];
    return (await client.callTool({ name, arguments: values }, { signal })).structuredContent;
  };
}

const [style, command, ...args] = process.argv.slice(2);
assert(style && command, "usage: relay.js acp|handshake|2026-07-28 SERVER [ARGUMENT]...");
const call = await connect(style, command, args);

const running = new Map<number, AbortController>();
for await (const line of createInterface({ input: process.stdin })) {
  const { id, method, params } = JSON.parse(line);
  const reply = (body: object) => console.log(JSON.stringify({ jsonrpc: "2.0", id, ...body }));
  if (method === "initialize") {
    reply({ result: {} });
  } else if (method === "$/cancel_request") {
    running.get(params.requestId)?.abort();
  } else {
    const controller = new AbortController();
    running.set(id, controller);
    call(params, controller.signal).then(
      (result) => reply({ result }),
      (error) => reply({ error: String(error) }),
    );
  }
}
process.exit();
