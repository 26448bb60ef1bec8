/**
 * OMP reads each `@path` in a prompt with no tool call. The model writes a subagent's prompt, so those files get the
 * policy of `read`. What the user names is theirs to show.
 */

import type { Addon } from "./addon.ts";
import type { AgentSession, MentionedFile, Message } from "./omp.ts";

const WITHHELD = "(Realm has left this file out. `read` tells why.)";

/** A turn begins with one of these, or follows one that did. */
const BEGINNINGS = ["prompt", "promptCustomMessage", "sendCustomMessage"] as const;

export function guardMentions(prototype: AgentSession, addon: Addon): void {
  const hooked = new WeakSet<AgentSession>();
  for (const name of BEGINNINGS) {
    const begin = prototype[name];
    prototype[name] = function (...call) {
      if (!hooked.has(this)) hook(this, addon);
      hooked.add(this);
      return begin.apply(this, call);
    };
  }
}

export function isUsers({ role, synthetic, attribution }: Message): boolean {
  return role === "user" && !synthetic && attribution !== "agent";
}

function hook({ agent, sessionManager }: AgentSession, addon: Addon): void {
  const { prompt } = agent;
  agent.prompt = function (sent, ...rest) {
    const messages: Message[] = Array.isArray(sent) ? sent : [];
    const mentions = messages.find((it) => it.role === "fileMention");
    // A skill that the user calls comes in a role of its own.
    if (!mentions?.files || messages.some((it) => isUsers(it) || it.attribution === "user")) {
      return prompt.call(this, sent, ...rest);
    }
    const judging = mentions.files.map((file) => judged(file, sessionManager.getCwd(), addon));
    return Promise.all(judging).then((files) => {
      mentions.files = files;
      return prompt.call(this, sent, ...rest);
    });
  };
}

async function judged(file: MentionedFile, cwd: string, addon: Addon): Promise<MentionedFile> {
  const withheld = { path: file.path, content: WITHHELD };
  try {
    const { resolveReadPath } = await import("@oh-my-pi/pi-coding-agent/tools/path-utils");
    const [realm, source] = [addon.open(cwd), resolveReadPath(file.path, cwd)];
    const call = JSON.stringify({ tool: "read", input: { path: source }, cwd });
    realm.review(call, JSON.stringify({ source }));
    return realm.pass(call) === null ? withheld : file;
  } catch {
    return withheld;
  }
}
