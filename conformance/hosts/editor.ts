// The official ACP client as an editor: it sends one prompt, and agrees to every question.
// Usage: node editor.js PROMPT AGENT [ARGUMENT]...

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { Readable, Writable } from "node:stream";
import { client, methods, ndJsonStream, PROTOCOL_VERSION } from "@agentclientprotocol/sdk";

const [text, command, ...args] = process.argv.slice(2);
assert(text && command, "usage: editor.js PROMPT AGENT [ARGUMENT]...");

const child = spawn(command, args, { stdio: ["pipe", "pipe", "inherit"] });
const output = Readable.toWeb(child.stdout) as ReadableStream<Uint8Array>;
const { agent } = client({ name: "realm-test" })
  .onRequest(methods.client.session.requestPermission, ({ params }) => {
    const yes = params.options.find((option) => option.kind.startsWith("allow"));
    assert(yes);
    return { outcome: { outcome: "selected", optionId: yes.optionId } };
  })
  .onNotification(methods.client.session.update, () => {})
  .connect(ndJsonStream(Writable.toWeb(child.stdin), output));

await agent.request(methods.agent.initialize, {
  protocolVersion: PROTOCOL_VERSION,
  clientCapabilities: { fs: { readTextFile: true, writeTextFile: true }, terminal: true },
});
const { sessionId } = await agent.request(methods.agent.session.new, { cwd: process.cwd(), mcpServers: [] });
await agent.request(methods.agent.session.prompt, { sessionId, prompt: [{ type: "text", text }] });
child.stdin.end();
const [status] = await once(child, "exit");
process.exit(status);
