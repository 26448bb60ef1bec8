// Checks every frame of ACP and MCP transcripts against the protocol's official schema.
// Usage: node validate.js TRANSCRIPT...
//
// Both schemas let any frame pass as an extension, so a frame is also held to its own method's definition.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { Ajv2020 } from "ajv/dist/2020.js";
import { acpSchema, mcpSchema, type Schema } from "./schemas.js";

interface Frame {
  id?: unknown;
  method?: string;
  params?: { _meta?: Record<string, string> };
  result?: { protocolVersion?: string };
}

/** The definitions that a frame must meet, each with the part of it that they describe. */
type Rules = (frame: Frame, method: string | undefined) => [pointer: string, part: unknown][];

const ajv = new Ajv2020({ strict: false, validateFormats: false });
const loaded = new Map<string, Schema>();

function load(key: string, read: () => Schema): Schema {
  const schema = loaded.get(key) ?? read();
  if (!loaded.has(key)) ajv.addSchema(schema, key);
  loaded.set(key, schema);
  return schema;
}

function acpRules(): Rules {
  const definitions = Object.entries(load("acp", acpSchema).$defs);
  return (frame, method) => {
    const [suffix, part] = frame.method
      ? [/(Request|Notification)$/, frame.params]
      : [/Response$/, frame.result];
    const own = definitions.filter(([name, it]) => part && it["x-method"] === method && suffix.test(name));
    assert(own.length > 0 || !part || method?.endsWith("realm/tool"), `ACP has no method ${method}`);
    return [["acp", frame], ...own.map(([name]): [string, unknown] => [`acp#/$defs/${name}`, part])];
  };
}

function mcpRules(frames: Frame[]): Rules {
  const revisions = frames.map(
    (it) => it.result?.protocolVersion ?? it.params?._meta?.["io.modelcontextprotocol/protocolVersion"],
  );
  const revision = revisions.find(Boolean);
  assert(revision, "the transcript names no revision");
  const definitions = load(revision, () => mcpSchema(revision)).$defs;
  return (frame, method) => {
    const rules: ReturnType<Rules> = [[`${revision}#/$defs/JSONRPCMessage`, frame]];
    if (!frame.method && !frame.result) return rules;
    const name = Object.keys(definitions).find((it) => definitions[it]?.properties?.method?.const === method);
    assert(name, `MCP ${revision} has no method ${method}`);
    const result = name.replace(/Request$/, "Result");
    const own = frame.method ? name : result in definitions ? result : "EmptyResult";
    return [...rules, [`${revision}#/$defs/${own}`, frame.method ? frame : frame.result]];
  };
}

let count = 0;
for (const file of process.argv.slice(2)) {
  const lines = readFileSync(file, "utf8").trimEnd().split("\n");
  const [{ protocol }, ...entries] = lines.map((line) => JSON.parse(line));
  const said = entries.flatMap((entry) => entry.host ?? entry.realm ?? []);
  const frames: Frame[] = said.map((frame) => (typeof frame === "string" ? JSON.parse(frame) : frame));
  const rules = protocol === "acp" ? acpRules() : mcpRules(frames);
  const isHosts = entries.filter((entry) => entry.host ?? entry.realm).map((entry) => "host" in entry);
  const methods = new Map<string, string>();
  for (const [index, frame] of frames.entries()) {
    // Each side numbers its own requests.
    const request = JSON.stringify([isHosts[index] === !!frame.method, frame.id]);
    if (frame.method) methods.set(request, frame.method);
    for (const [pointer, part] of rules(frame, methods.get(request))) {
      assert(
        ajv.validate(pointer, part),
        `${file}: ${pointer}: ${ajv.errorsText()} in ${JSON.stringify(frame)}`,
      );
    }
    count += 1;
  }
}
console.log(count);
