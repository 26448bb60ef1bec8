/** The instruction gate: `/policy`, its status item and login, and what the addon asks of OMP. */

import type { Addon, Realm } from "./addon.ts";
import { isUsers } from "./mentions.ts";
import type { Context, Message, Pi, Settings, Tool } from "./omp.ts";

const PROVIDER = "typesafe-ai";
const PATTERNS = "bash.patterns";
const ALLOW = "Yes, this once";
const MODEL_PATIENCE_MS = 14_000;
const RECENT_ENTRIES = 200;

type Attach = (context: Context) => Realm | string;
type Pattern = { realm?: true };

/** One for the whole process. A subagent has no user, so its calls go by the main session's. */
export class Policy {
  main: Context | undefined;
  showsFeedback = true;
  readonly #served = new WeakSet<Realm>();
  #status: string | undefined;
  #patterns = "[]";

  async refresh(pi: Pi, realm: Realm, context: Context): Promise<void> {
    if (!this.#served.has(realm)) realm.serveGate((wanted, text) => this.#serve(wanted, text));
    this.#served.add(realm);
    if (context.sessionManager.getHeader()?.parentSession && this.main && !context.hasUI) return;
    this.main = context;
    const view = await realm.rules(JSON.stringify(await usersSettings())).catch((error: Error) => {
      return { status: `policy: ${error.message}`, showsFeedback: true, patterns: [] };
    });
    this.showsFeedback = view.showsFeedback;
    if (view.status !== this.#status) context.ui.setStatus("realm.policy", view.status);
    this.#status = view.status;

    const patterns = JSON.stringify(view.patterns);
    if (patterns === this.#patterns) return;
    this.#patterns = patterns;
    const mirrored = view.patterns.map((pattern) => ({ ...pattern, realm: true }));
    pi.pi.settings.override(PATTERNS, [...mirrored, ...usersPatterns(pi.pi.settings)]);
  }

  /** Shows the user the card that the model gets. */
  tell(error: unknown): void {
    const card = error instanceof Error && error.message.startsWith("RULE_VIOLATED") && error.message;
    if (card && this.showsFeedback && this.main?.hasUI) this.main.ui.notify(card, "warning");
  }

  async #serve(wanted: string, text: string): Promise<string | undefined> {
    const { main } = this;
    if (!main) return undefined;
    if (wanted === "credential") return main.modelRegistry.getApiKeyForProvider(PROVIDER);
    if (wanted === "conversation") return JSON.stringify(conversation(main));
    if (wanted === "complete") return complete(main, text);
    if (!main.hasUI) return undefined;
    return (await main.ui.select(text, ["No", ALLOW])) === ALLOW ? "yes" : "no";
  }
}

export function offerPolicy(pi: Pi, addon: Addon, policy: Policy, attach: Attach): void {
  const refresh = async (context: Context) => {
    const realm = attach(context);
    if (typeof realm !== "string") await policy.refresh(pi, realm, context);
    return realm;
  };
  // Onboarding must not hold up the start, and must be over before the first call.
  pi.on("session_start", (_event, context) => void refresh(context).catch(console.error));
  pi.on("before_agent_start", async (_event, context) => void (await refresh(context)));

  pi.on("session_stop", async ({ stop_hook_active }, context) => {
    const realm = attach(context);
    const reason = !context.hasUI && typeof realm !== "string" && (await realm.workLeft(stop_hook_active));
    return reason ? { decision: "block", reason } : undefined;
  });

  pi.registerCommand("policy", {
    description:
      "The project's rules: status, coverage, review, audit, onboard, consent, maintenance, export",
    getArgumentCompletions(start) {
      const completions = addon.completePolicy(start);
      return completions.length ? completions : null;
    },
    async handler(line, context) {
      const realm = await refresh(context);
      const { text, level } =
        typeof realm === "string" ? { text: realm, level: "error" } : await realm.policy(line, context.cwd);
      await refresh(context);
      if (context.hasUI) context.ui.notify(text, level);
      else console.error(text);
    },
  });

  pi.registerProvider(PROVIDER, {
    oauth: {
      name: "TypeSafe AI (Realm's semantic checks)",
      async login({ onAuth, onPrompt }) {
        onAuth({ url: "https://typesafe.ai", instructions: "Create an API key, and paste it here." });
        const key = (await onPrompt({ message: "TypeSafe AI API key" })).trim();
        addon.checkKey(key);
        return key;
      },
    },
  });
}

/**
 * The mirrored patterns match text alone, and would stop a commit message or an approved retry. So they give way for a
 * tool that is hooked, whose calls the gate judges, and hold for any that is not.
 */
export function liftMirror(tool: Tool): void {
  const { approval, session } = tool;
  if (tool.name !== "bash" || typeof approval !== "function" || !session) return;
  tool.approval = (input) => {
    const verdict = approval.call(tool, input);
    const [all, own] = [session.settings.get(PATTERNS), usersPatterns(session.settings)];
    if (verdict?.policy !== "deny" || !Array.isArray(all) || all.length === own.length) return verdict;
    session.settings.override(PATTERNS, own);
    try {
      return approval.call(tool, input);
    } finally {
      session.settings.override(PATTERNS, all);
    }
  };
}

function usersPatterns(settings: Settings): Pattern[] {
  const patterns = settings.get(PATTERNS);
  return Array.isArray(patterns) ? patterns.filter((it: Pattern | null) => !it?.realm) : [];
}

/** Asked for as of the root folder, since the workspace's own overrides are the agent's to write. */
async function usersSettings(): Promise<object> {
  const { getPluginSettings } = await import("@oh-my-pi/pi-coding-agent/extensibility/plugins");
  return getPluginSettings("omp-realm", "/");
}

/** The assistant's last words before the user's last are what a "yes" would answer. */
function conversation({ sessionManager }: Context): object {
  const messages = sessionManager
    .getBranch()
    .slice(-RECENT_ENTRIES)
    .flatMap((entry) => entry.message ?? []);
  const earlier = messages.slice(0, messages.findLastIndex(isUsers) + 1);
  const proposal = earlier
    .filter((it) => it.role === "assistant")
    .map(textOf)
    .findLast(Boolean);
  return { user: messages.filter(isUsers).map(textOf), assistant: proposal };
}

async function complete({ model, modelRegistry }: Context, prompt: string): Promise<string | undefined> {
  if (!model) return undefined;
  const { completeSimple } = await import("@oh-my-pi/pi-ai");
  const messages = [{ role: "user", content: prompt, timestamp: Date.now() }];
  const options = {
    apiKey: await modelRegistry.getApiKey(model),
    signal: AbortSignal.timeout(MODEL_PATIENCE_MS),
  };
  const reply = await completeSimple(model, { messages }, options);
  if (reply.errorMessage) throw new Error(reply.errorMessage);
  return textOf(reply);
}

function textOf({ content }: Message): string {
  return typeof content === "string" ? content : content.flatMap((block) => block.text ?? []).join("\n");
}
