// The protocols' own JSON Schemas, read from the official packages that carry them.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { runInNewContext } from "node:vm";

export interface Definition {
  "x-method"?: string;
  properties?: { method?: { const?: string } };
}

export interface Schema {
  $defs: Record<string, Definition>;
}

const require = createRequire(import.meta.url);

export function acpSchema(): Schema {
  return require("@agentclientprotocol/sdk/schema/v1/schema.json");
}

// No MCP package has the schemas as files. The conformance tool's bundle has them as four object literals in a
// row, one for each revision, and the lock file pins that bundle.
export function mcpSchema(revision: string): Schema {
  const bundle = readFileSync(require.resolve("@modelcontextprotocol/conformance/dist/index.js"), "utf8");
  const table = /;const \w+=\{"2025-03-26":(\w+),"2025-06-18":\w+,"2025-11-25":(\w+),\[\w+\]:(\w+)\}/.exec(
    bundle,
  );
  assert(table, "the bundle has no table of schemas");
  const literals = bundle.slice(bundle.indexOf(`,${table[1]}={$schema:`) + 1, table.index);
  const name = { "2025-11-25": table[2], "2026-07-28": table[3] }[revision];
  assert(name, `no schema for the revision ${revision}`);
  return JSON.parse(runInNewContext(`${literals};JSON.stringify(${name})`));
}
