/** Finds and loads the native addon. */

import { accessSync, constants, existsSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import type { FileWrite, Input, ShellRun } from "./omp.ts";

export interface View {
  label: string;
  detail: string;
}

export interface Call {
  tool: string;
  input: Input;
  cwd: string;
}

type Json = string;

export interface Ticket {
  terms(): { warning?: string; input?: Input; python?: string };
  checkWrite(file: FileWrite): void;
  checkRules(file: FileWrite): Promise<void>;
  finish(failed: boolean): void;
  needsReview(): boolean;
  review(): Promise<string | null>;
}

export interface Realm {
  watch(show: (view: View) => void): { first(): View; stop(): void };
  slash(line: string, cwd: string): Promise<{ text: string; level: string; forModel?: string }>;
  offer(): { title: string; options: string[] } | null;
  answer(title: string, choice: string | undefined): Promise<string | null>;
  selecting(): { select(input: Json, cwd: string): Promise<{ text: string }>; cancel(): void };
  serveGate(serve: (wanted: string, text: string) => Promise<string | undefined>): void;
  rules(settings: Json): Promise<{ status?: string; showsFeedback: boolean; patterns: object[] }>;
  policy(line: string, cwd: string): Promise<{ text: string; level: string }>;
  workLeft(isRepeat: boolean): Promise<string | null>;
  isGated(): boolean;
  gate(call: Json): Promise<void>;
  pass(call: Json): string | null;
  trial(call: Json): Input | null;
  admit(call: Json): Promise<Ticket>;
  review(call: Json, found: Json): { input: Input | null; text: string } | null;
  run(
    script: string,
    run: ShellRun,
  ): { next(): Promise<{ bytes: Uint8Array; ending?: object }>; cancel(): void };
}

export interface Adopter {
  hasHook(): boolean;
  lead(
    prompt: string,
    cwd: string,
    realm?: Realm,
  ): Promise<{ instruction?: string; evidence?: string } | null>;
}

export interface Addon {
  open(cwd: string): Realm;
  complete(start: string): unknown[];
  completePolicy(start: string): unknown[];
  checkKey(key: string): void;
  selectionTool(): { description: string; parameters: object };
  adopt(mode: string, deadlineMs?: number): Adopter;
}

interface Exports extends Omit<Addon, "open"> {
  prepare(): void;
  open(cwd: string, program: string): Realm;
}

const PLATFORMS = ["linux-x64", "linux-arm64"];

export const require = createRequire(import.meta.url);

export function loadAddon(): Addon {
  const platform = `${process.platform}-${process.arch}`;
  if (!PLATFORMS.includes(platform)) {
    throw new Error(`Realm runs on ${PLATFORMS.join(" and ")}, and this is ${platform}`);
  }
  const built = fileURLToPath(new URL(`../platform/${platform}`, import.meta.url));
  const folder = existsSync(built) ? built : dirname(require.resolve(`omp-realm-${platform}/package.json`));
  const program = join(folder, "realm");
  accessSync(program, constants.X_OK);
  const addon: Exports = require(join(folder, "realm.node"));
  addon.prepare();

  const realms = new Map<string, Realm>();
  return {
    complete: addon.complete,
    completePolicy: addon.completePolicy,
    checkKey: addon.checkKey,
    selectionTool: addon.selectionTool,
    adopt: addon.adopt,
    open(cwd) {
      const realm = realms.get(cwd) ?? addon.open(cwd, program);
      realms.set(cwd, realm);
      return realm;
    },
  };
}
