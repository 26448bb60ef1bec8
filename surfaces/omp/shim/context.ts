/** Context selection: the tool, and the hook that leads the model to it. */

import type { Addon, Realm } from "./addon.ts";
import type { Context, Pi } from "./omp.ts";

export const SELECT = "realm_select_context";

/** For a program that calls the factory itself. */
export interface Options {
  /** Takes the place of `REALM_ADOPTION`. */
  adoption?: string;
  /** How long a prompt waits for its selection. */
  deadlineMs?: number;
}

type Attach = (context: Context) => Realm | string;

export function offerSelection(pi: Pi, addon: Addon, attach: Attach, options: Options): void {
  pi.registerTool({
    ...addon.selectionTool(),
    name: SELECT,
    label: "Select context",
    loadMode: "essential",
    approval: "read",
    async execute(_id, input, signal, _update, context) {
      const selecting = addon.open(context.cwd).selecting();
      signal?.addEventListener("abort", () => selecting.cancel());
      if (signal?.aborted) selecting.cancel();
      const { text, ...selection } = await selecting.select(JSON.stringify(input), context.cwd);
      return { content: [{ type: "text", text }], details: { selection } };
    },
  });

  const adopter = addon.adopt(options.adoption ?? process.env.REALM_ADOPTION ?? "", options.deadlineMs);
  if (!adopter.hasHook()) return;

  // A forced continuation comes as a prompt like any other, and only the end before it tells.
  let isContinuation = false;
  let instruction: string | undefined;
  pi.on("agent_end", ({ willContinue }) => {
    isContinuation = willContinue === true;
  });
  for (const name of ["agent_start", "input", "session_switch"]) {
    pi.on(name, () => {
      isContinuation = false;
    });
  }

  pi.on("before_agent_start", async ({ prompt, systemPrompt }, context) => {
    let content: string | undefined;
    // A continuation keeps the instruction, and so the provider's cache of the conversation.
    if (!isContinuation && pi.getActiveTools().includes(SELECT)) {
      const realm = attach(context);
      const lead = await adopter.lead(prompt, context.cwd, typeof realm === "string" ? undefined : realm);
      [instruction, content] = [lead?.instruction, lead?.evidence];
    }
    return {
      systemPrompt: instruction && [...systemPrompt, instruction],
      message: content && { customType: "realm-context", content, display: false },
    };
  });
}
