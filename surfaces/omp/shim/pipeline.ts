/**
 * Puts the addon between OMP's approval of a call and its execution.
 *
 * `tool_call` is too early for that: OMP fires it for a whole batch before any call of the batch runs. Replacing
 * the tools would lose their schemas and renderers, and would miss the subagents that ignore extension tools.
 */

import { type Addon, type Call, type Realm, require, type Ticket } from "./addon.ts";
import { SELECT } from "./context.ts";
import { guardMentions } from "./mentions.ts";
import type { Execute, Input, Natives, Pi, Result, Runner, Tool, ToolSession, Ui, Update } from "./omp.ts";
import { liftMirror, type Policy } from "./policy.ts";

type Run = (input: Input) => Promise<Result>;

const PYTHON = "python.interpreter";
const JOB_LABEL_LENGTH = 120;

export class Pipeline {
  /** Tells the user. A session with a screen replaces it. */
  warn = (text: string): void => console.error(text);
  /** Only with a screen. */
  ask: Ui["select"] | undefined;
  /** A call has come through here. */
  isInUse = false;

  readonly #addon: Addon;
  readonly #policy: Policy;
  readonly #natives: Natives;
  readonly #hooked = new WeakSet<Tool>();
  /** The files of each staged change, by its id in OMP's queue. */
  readonly #staged = new Map<string, string[]>();
  /** The user's own interpreter, where it is replaced. */
  readonly #pythons = new WeakMap<ToolSession, unknown>();
  /** Set while a tool's `execute` is on the stack, which is when `edit` and `write` take their callbacks. */
  #starting: Ticket | undefined;
  /** How many mutations have begun, and ended. */
  #begun = 0;
  #ended = 0;

  constructor(pi: Pi, addon: Addon, policy: Policy) {
    // Importing OMP's natives from an extension hangs, but they are loaded already.
    const loaded = Object.keys(require.cache).find((path) => /pi_natives[^/]*\.node$/.test(path));
    const natives: Natives | undefined = require.cache[loaded ?? ""]?.exports;
    const wrapper = pi.pi.ExtensionToolWrapper?.prototype;
    const session = pi.pi.AgentSession?.prototype;
    if (
      !wrapper ||
      !session ||
      !natives?.editInspect ||
      !natives.EditSession?.prototype.apply ||
      !natives.Shell
    ) {
      throw new Error(`OMP ${pi.pi.VERSION} lacks a part that the plugin hooks into`);
    }
    this.#addon = addon;
    this.#policy = policy;
    this.#natives = natives;

    guardMentions(session, addon);
    const pipeline = this;
    const { execute } = wrapper;
    wrapper.execute = function (...call) {
      pipeline.#hook(this.tool, this.runner);
      return execute.apply(this, call);
    };
    const { apply } = natives.EditSession.prototype;
    natives.EditSession.prototype.apply = function (request, write) {
      const ticket = pipeline.#starting;
      return apply.call(this, request, async (error, file) => {
        ticket?.checkWrite(file);
        await ticket?.checkRules(file);
        return write(error, file);
      });
    };
    const { run } = natives.Shell.prototype;
    natives.Shell.prototype.run = async function (options, print) {
      const { REALM_SCRIPT: script, REALM_FOLDER: cwd } = options.env ?? {};
      if (script === undefined || cwd === undefined) return run.call(this, options, print);
      const command = addon.open(cwd).run(script, options);
      options.signal?.addEventListener("abort", () => command.cancel());
      if (options.signal?.aborted) command.cancel();
      const decoder = new TextDecoder();
      for (;;) {
        const { bytes, ending } = await command.next();
        print(null, decoder.decode(bytes, { stream: !ending }));
        if (ending) return ending;
      }
    };
  }

  #hook(tool: Tool, runner: Runner): void {
    if (this.#hooked.has(tool)) return;
    // OMP keeps a tool's own `execute` under a symbol, and around it saves long results where the model can
    // read them. A result that is withheld must not get that far.
    const key =
      Object.getOwnPropertySymbols(tool).find((it) => /unwrapped/i.test(it.description ?? "")) ?? "execute";
    const own: Execute = Reflect.get(tool, key);
    const value: Execute = (id, input, signal, update, context) => {
      this.isInUse = true;
      const call = { tool: tool.name, input, cwd: tool.session?.cwd ?? runner.cwd };
      return this.#execute(tool, call, (changed) => {
        const progress = tool.name === "write" ? checking(this.#starting, input, update) : update;
        return own.call(tool, id, changed, signal, progress, context);
      });
    };
    Object.defineProperty(tool, key, { value, configurable: true });
    // A selection has its own budget, and would lose its middle there.
    if (tool.name === SELECT) tool.execute = value;
    liftMirror(tool);
    this.#hooked.add(tool);
  }

  async #execute(tool: Tool, call: Call, run: Run): Promise<Result> {
    const realm = this.#addon.open(call.cwd);
    const plain = JSON.stringify(call);
    const cleared = realm.pass(plain);
    if (cleared === null) {
      this.#begun++;
      const admitted = this.#admitted(realm, tool, call, run);
      admitted.catch((error) => this.#policy.tell(error));
      return admitted.finally(() => this.#ended++);
    }
    const ended = this.#ended;
    const result = await run(call.input);
    // The verdict stands if that very file was read, and no mutation ran meanwhile.
    const isJudged =
      tool.name === "read" && this.#begun === ended && result.details?.meta?.source?.value === cleared;
    return isJudged ? result : reviewed(realm, plain, result, run);
  }

  async #admitted(realm: Realm, tool: Tool, call: Call, run: Run): Promise<Result> {
    const trial = realm.trial(JSON.stringify(call));
    const facts = { ...this.#facts(tool, call.input), trial: trial ? textOf(await run(trial)) : "" };
    const whole = JSON.stringify({ ...call, facts });
    const ticket = await realm.admit(whole);
    const { warning, input, python } = ticket.terms();
    if (warning) this.warn(warning);
    let result: Result | undefined;
    try {
      if (tool.session && tool.name === "eval") this.#usePython(tool.session, python);
      result = await this.#start(ticket, () => run(input ?? call.input));
      this.#remember(tool, call, result);
    } catch (error) {
      const notes = await this.#notes(realm, warning);
      throw notes ? new Error(`${error instanceof Error ? error.message : error}\n${notes}`) : error;
    } finally {
      ticket.finish(!result || result.isError === true);
    }
    if (ticket.needsReview()) result = withText(result, (await ticket.review()) ?? undefined);
    return withText(await reviewed(realm, whole, result, run), await this.#notes(realm, warning));
  }

  /** The warning, and the user's answer if there is a grant to offer. */
  async #notes(realm: Realm, warning: string | undefined): Promise<string> {
    const offer = realm.offer();
    const answer =
      offer && this.ask && (await realm.answer(offer.title, await this.ask(offer.title, offer.options)));
    return [warning, answer].filter(Boolean).join("\n");
  }

  #start(ticket: Ticket, run: () => Promise<Result>): Promise<Result> {
    this.#starting = ticket;
    try {
      return run();
    } finally {
      this.#starting = undefined;
    }
  }

  #facts({ name, mode, session }: Tool, input: Input): Input {
    const edit = name === "edit" && mode ? this.#natives.editInspect(mode, JSON.stringify(input)) : undefined;
    return {
      edited: edit?.paths ?? [],
      movedTo: edit?.fileOps.flatMap(({ to }) => to ?? []) ?? [],
      conflicts: session?.conflictHistory?.entries().map((it) => it.absolutePath) ?? [],
      staged: this.#staged.get(pendingId(session)) ?? [],
      python: name === "eval" && session ? this.#usersPython(session) : null,
    };
  }

  #remember({ name, session }: Tool, call: Call, { details }: Result): void {
    if (name === "ast_edit" && details?.files?.length) this.#staged.set(pendingId(session), details.files);
    const job = name === "bash" && details?.async && session?.asyncJobManager?.getJob(details.async.jobId);
    if (job) job.label = String(call.input.command).slice(0, JOB_LABEL_LENGTH);
  }

  #usersPython(session: ToolSession): unknown {
    return (this.#pythons.has(session) ? this.#pythons.get(session) : session.settings.get(PYTHON)) ?? null;
  }

  #usePython(session: ToolSession, python: string | undefined): void {
    this.#pythons.set(session, this.#usersPython(session));
    if (python) session.settings.override(PYTHON, python);
    else session.settings.clearOverride(PYTHON);
  }
}

function reviewed(
  realm: Realm,
  call: string,
  result: Result,
  run: Run,
  isSecondRun = false,
): Result | Promise<Result> {
  const { files, resolvedPath, meta } = result.details ?? {};
  const source = meta?.source?.type === "path" ? meta.source.value : resolvedPath;
  const nextPage = files ? textOf(result).match(/^Showing files \d[ -~]*/m)?.[0] : undefined;
  const redo = realm.review(
    call,
    JSON.stringify({ files, source, nextPage, failed: !!result.isError, isSecondRun }),
  );
  if (!redo) return result;
  if (!redo.input) return withText({ content: [] }, redo.text);
  const second = run(redo.input).then((again) => reviewed(realm, call, again, run, true));
  return second.then((again) => withText(again, redo.text));
}

/** `write` reports the path that it has worked out just before it writes there. */
function checking(ticket: Ticket | undefined, input: Input, update: Update | undefined): Update {
  return (partial) => {
    const path = partial.details?.resolvedPath;
    if (path) ticket?.checkWrite({ path, displayPath: String(input.path), content: String(input.content) });
    update?.(partial);
  };
}

function pendingId(session: ToolSession | undefined): string {
  return session?.getToolChoiceQueue?.()?.peekPendingHead()?.id ?? "";
}

function textOf(result: Result): string {
  return result.content.map((block) => block.text ?? "").join("\n");
}

function withText(result: Result, text: string | undefined): Result {
  return text ? { ...result, content: [...result.content, { type: "text", text }] } : result;
}
