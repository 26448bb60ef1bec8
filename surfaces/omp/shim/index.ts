/** The plugin's entry. It passes OMP's events to the addon and carries its effects out, and decides nothing. */

import tools from "../tools.json" with { type: "json" };
import { type Addon, loadAddon, type Realm, type View } from "./addon.ts";
import { type Options, offerSelection } from "./context.ts";
import type { Context, Pi } from "./omp.ts";
import { Pipeline } from "./pipeline.ts";
import { offerPolicy, Policy } from "./policy.ts";

/** OMP runs the factory again for each subagent and each reload, and the hooks are the whole process's. */
interface Shared {
  addon?: Addon;
  pipeline?: Pipeline;
  policy: Policy;
  /** Why the plugin cannot work at all. */
  fault?: unknown;
}

const READ_ONLY = Object.values(tools.readOnly).flat();
const SHARED = Symbol.for("omp-realm");

export default function plugin(pi: Pi, options: Options = {}): void {
  const shared: Shared = Reflect.get(globalThis, SHARED) ?? { policy: new Policy() };
  Reflect.set(globalThis, SHARED, shared);
  try {
    shared.addon ??= loadAddon();
  } catch (error) {
    shared.fault ??= error;
  }

  let shown: View | undefined;
  let following: { cwd: string; realm: Realm; stop(): void } | undefined;

  function show({ ui }: Context, view: View): void {
    if (view.label === shown?.label && view.detail === shown.detail) return;
    shown = view;
    ui.setStatus("realm", view.label);
    ui.setStatus("realm.detail", view.detail);
  }

  /** The realm of the session's folder, which the status then follows, or why there is none. */
  function attach(context: Context): Realm | string {
    const { cwd } = context;
    if (following?.cwd === cwd && !shared.fault) return following.realm;
    following?.stop();
    following = undefined;
    try {
      if (shared.fault || !shared.addon) throw shared.fault;
      shared.pipeline ??= new Pipeline(pi, shared.addon, shared.policy);
      if (context.hasUI) {
        shared.pipeline.warn = (text) => context.ui.notify(text, "warning");
        shared.pipeline.ask = (title, options) => context.ui.select(title, options);
      }
      const realm = shared.addon.open(cwd);
      const watch = realm.watch((view) => following?.realm === realm && show(context, view));
      following = { cwd, realm, stop: () => watch.stop() };
      show(context, watch.first());
      return realm;
    } catch (error) {
      const reason = `SANDBOX_UNAVAILABLE: ${messageOf(error).replace(/\p{Cc}+/gu, " ")}`;
      if (!shown?.detail.endsWith(reason)) {
        const time = new Date().toISOString().replace(/\.\d+/, "");
        show(context, { label: "🔴 ✗ realm disconnected", detail: `${time} ${reason}` });
      }
      return `realm disconnected: ${reason}. Mend that, then start OMP again.`;
    }
  }

  // A change of folder has no event of its own.
  for (const name of ["session_start", "session_switch", "input", "before_agent_start"]) {
    pi.on(name, (_event, context) => void attach(context));
  }

  pi.on("session_shutdown", () => following?.stop());

  pi.on("tool_call", ({ toolName, input }, context) => {
    const realm = attach(context);
    if (typeof realm === "string") {
      return READ_ONLY.includes(toolName) ? undefined : { block: true, reason: `REALM_NOT_ACTIVE: ${realm}` };
    }
    if (!realm.isGated()) return undefined;
    const gate = realm.gate(JSON.stringify({ tool: toolName, input, cwd: context.cwd }));
    return gate.catch((error) => ({ block: true, reason: messageOf(error) }));
  });

  // A later OMP may run its tools by a way that the hooks do not lie on. The label must not hide that.
  pi.on("tool_result", ({ toolName }, context) => {
    if (shared.pipeline?.isInUse !== false) return;
    shared.fault ??= new Error(`OMP ${pi.pi.VERSION} ran \`${toolName}\` past the plugin's hooks`);
    attach(context);
  });

  if (shared.addon) offerSelection(pi, shared.addon, attach, options);
  if (shared.addon) offerPolicy(pi, shared.addon, shared.policy, attach);

  pi.registerCommand("realm", {
    description: "The sandbox: status, retry, doctor, allow, revoke, why, jobs, log, diff, undo, redo",
    getArgumentCompletions(start) {
      const completions = shared.addon?.complete(start);
      return completions?.length ? completions : null;
    },
    async handler(line, context) {
      const realm = attach(context);
      const { text, level, forModel } =
        typeof realm === "string"
          ? { text: realm, level: "error", forModel: undefined }
          : await realm.slash(line, context.cwd);
      if (forModel) pi.sendMessage({ customType: "realm-undo", content: forModel, display: false });
      if (context.hasUI) context.ui.notify(text, level);
      else console.error(text);
    },
  });
}

function messageOf(error: unknown): string {
  return String((error as { message?: unknown } | undefined)?.message ?? error);
}
