/** Times the plugin from inside OMP, which must load this first. `/times` reports them, in microseconds. */

import type { Execute, Pi } from "../shim/omp.ts";

interface Loaded {
  extensions: { path: string; handlers: Map<string, unknown[]> }[];
}

const times: Record<string, number[]> = {};

/** Records how long each call of a method takes until its promise settles. */
function time(owner: object, key: string | symbol, name: string): void {
  const method: (...all: unknown[]) => Promise<unknown> = Reflect.get(owner, key);
  const samples: number[] = [];
  times[name] = samples;
  async function value(this: unknown, ...all: unknown[]): Promise<unknown> {
    const start = performance.now();
    const result = await method.apply(this, all);
    samples.push((performance.now() - start) * 1000);
    return result;
  }
  Object.defineProperty(owner, key, { value, configurable: true, writable: true });
}

export default function stopwatch(pi: Pi): void {
  const runner: object = Reflect.get(pi.pi, "ExtensionRunner").prototype;
  const emit: (event: { type: string }) => Promise<unknown> = Reflect.get(runner, "emit");
  Reflect.set(runner, "emit", function (this: Loaded, event: { type: string }) {
    const handlers = this.extensions.find((it) => it.path.includes("omp-realm"))?.handlers.get(event.type);
    if (handlers && event.type === "session_start") time(handlers, "0", event.type);
    return emit.call(this, event);
  });
  time(runner, "emitToolCall", "tool_call");
  time(runner, "emitToolResult", "tool_result");

  // The plugin hooks a tool as it is first called, so this times it before and after that.
  const wrapper = pi.pi.ExtensionToolWrapper?.prototype;
  if (!wrapper) return;
  const timed = new Set<string>();
  function timeTool(name: string): void {
    const execute: Execute | undefined = wrapper?.execute;
    if (!wrapper || !execute) return;
    wrapper.execute = function (...call) {
      const key = Object.getOwnPropertySymbols(this.tool)[0] ?? "execute";
      if (!timed.has(name)) time(this.tool, key, name);
      timed.add(name);
      return execute.apply(this, call);
    };
  }
  timeTool("hooked");

  pi.registerCommand("times", {
    description: "Reports the times",
    getArgumentCompletions: () => null,
    async handler(line, context) {
      if (line === "begin") timeTool("own");
      context.ui.notify(JSON.stringify(times), "info");
    },
  });
}
