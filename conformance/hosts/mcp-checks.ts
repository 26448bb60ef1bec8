// Drives `realm mcp` in the current folder with an official client.
// Usage: node mcp-checks.js handshake|2026-07-28 REALM

import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { readFile } from "node:fs/promises";
import { setTimeout } from "node:timers/promises";
import { AjvJsonSchemaValidator } from "@modelcontextprotocol/sdk/validation/ajv";
import { type CallOptions, connect } from "./mcp.js";

type Fields = Record<string, unknown>;

const [style, realm] = process.argv.slice(2);
assert(style && realm, "usage: mcp-checks.js handshake|2026-07-28 REALM");
const client = await connect(style, realm, ["mcp"]);

const { tools } = await client.listTools();
const validators = new Map(
  tools.map(({ name, outputSchema }) => {
    assert(outputSchema, `${name} has no output schema`);
    return [name, new AjvJsonSchemaValidator().getValidator<{ ok?: Fields; refused?: Fields }>(outputSchema)];
  }),
);

// Validated here too, because a client may skip the output schema when `isError` is set.
async function call(name: string, args: Fields, options?: CallOptions) {
  const result = await client.callTool({ name, arguments: args }, options);
  const checked = validators.get(name)?.(result.structuredContent);
  assert(checked?.valid, `${name}: ${checked?.errorMessage}`);
  assert.equal(result.isError, checked.data.refused !== undefined);
  return checked.data;
}

async function ok(name: string, args: Fields = {}, options?: CallOptions): Promise<Fields> {
  const outcome = await call(name, args, options);
  assert(outcome.ok, JSON.stringify(outcome));
  return outcome.ok;
}

async function refusal(name: string, args: Fields): Promise<unknown> {
  return (await call(name, args)).refused?.code;
}

async function schemas() {
  const names = ["exec", "read", "write", "list", "status", "retry", "select_context"];
  assert.deepEqual([...validators.keys()], names);
  for (const [name, validate] of validators) {
    assert(!validate({ ok: {} }).valid, `the output schema of ${name} accepts an empty result`);
    assert.equal(await refusal(name, { unknown: 1 }), "SCHEMA_INVALID");
  }
}

async function commands() {
  const ran = await ok("exec", { script: "cat; echo oops >&2; exit 3", stdin: "héllo" });
  assert.deepEqual(ran, { exitCode: 3, stdout: "héllo", stderr: "oops\n", truncated: false });
  const long = await ok("exec", { argv: ["seq", "1000000"] });
  assert.equal(long.truncated, true);
  assert.equal((await ok("read", { path: long.stdoutPath, offset: 499999, limit: 1 })).content, "500000\n");
  assert.equal(typeof (await ok("exec", { argv: ["true"], background: true })).pid, "number");
  assert.equal(await refusal("exec", { argv: ["sleep", "600"], timeoutMs: 50 }), "TOOL_TIMEOUT");
}

async function files() {
  const path = "notes/a.txt";
  const sha256 = createHash("sha256").update("one\n").digest("hex");
  assert.deepEqual(await ok("write", { path, content: "one\n" }), { bytes: 4, sha256 });
  assert.deepEqual(await ok("read", { path }), { content: "one\n", sha256, truncated: false, bytes: 4 });
  await ok("write", { path, edits: [{ old: "one", new: "two" }], ifMatchSha256: sha256 });
  assert.equal(await refusal("write", { path, content: "stale", ifMatchSha256: sha256 }), "LOCK_CONFLICT");
  assert.equal(await readFile(path, "utf8"), "two\n");
  assert.deepEqual((await ok("list", { path: "notes" })).entries, [{ path, kind: "file" }]);
  const selection = await ok("select_context", { instructions: "two" });
  assert.deepEqual(selection.files, [{ path, shown: "whole" }]);
  assert.equal(await refusal("read", { path: "missing" }), "NOT_FOUND");
}

async function lifecycle() {
  assert.equal((await ok("status")).label, "realm active");
  const retried = await ok("retry");
  assert.deepEqual([retried.label, retried.changed], ["realm active", false]);
}

// The command holds a lock, from a session of its own, so the lock is free only once that child is dead.
async function progressAndCancellation() {
  const cancel = new AbortController();
  let held = () => {};
  const holding = new Promise<void>((resolve) => {
    held = resolve;
  });
  const running = call(
    "exec",
    { script: "setsid flock lock sh -c 'echo holding; exec sleep 600' & wait" },
    { signal: cancel.signal, onprogress: ({ message }) => message?.endsWith("holding") && held() },
  );
  await Promise.race([holding, running]);
  const isLocked = async () => (await ok("exec", { argv: ["flock", "-n", "lock", "true"] })).exitCode !== 0;
  assert(await isLocked());

  cancel.abort();
  await assert.rejects(running);
  const deadline = Date.now() + 60_000;
  while (await isLocked()) {
    assert(Date.now() < deadline, "the cancelled command still runs");
    await setTimeout(10);
  }
}

try {
  for (const check of [schemas, commands, files, lifecycle, progressAndCancellation]) {
    await check();
    console.log(`passed: ${check.name}`);
  }
} finally {
  await client.close();
}
