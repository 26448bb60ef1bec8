/** The parts of OMP that the shim touches. Those past `Pi` are internals, which the tests pin. */

export type Input = Record<string, unknown>;

export interface Ui {
  setStatus(key: string, text: string | undefined): void;
  select(title: string, options: string[]): Promise<string | undefined>;
  notify(text: string, level: string): void;
}

export interface Context {
  cwd: string;
  hasUI: boolean;
  ui: Ui;
  model?: object;
  modelRegistry: {
    getApiKey(model: object): Promise<string | undefined>;
    getApiKeyForProvider(provider: string): Promise<string | undefined>;
  };
  sessionManager: {
    getHeader(): { parentSession?: string } | null;
    getBranch(): { message?: Message }[];
  };
}

export interface Message {
  role: string;
  content: string | { text?: string }[];
  synthetic?: boolean;
  attribution?: string;
  /** Only in the role `fileMention`. */
  files?: MentionedFile[];
}

export interface MentionedFile {
  path: string;
  content: string;
}

export interface Settings {
  get(key: string): unknown;
  override(key: string, value: unknown): void;
  clearOverride(key: string): void;
}

export interface Login {
  onAuth(where: { url: string; instructions: string }): void;
  onPrompt(prompt: { message: string }): Promise<string>;
}

export interface ToolEvent {
  toolName: string;
  input: Input;
}

export interface ToolDefinition {
  name: string;
  label: string;
  description: string;
  parameters: object;
  loadMode: "essential";
  approval?: "read";
  execute(
    id: string,
    input: Input,
    signal: AbortSignal | undefined,
    update: unknown,
    context: Context,
  ): Promise<object>;
}

export interface Pi {
  on(
    name: "before_agent_start",
    handler: (event: { prompt: string; systemPrompt: string[] }, context: Context) => unknown,
  ): void;
  on(name: "agent_end", handler: (event: { willContinue?: boolean }) => void): void;
  on(
    name: "session_stop",
    handler: (event: { stop_hook_active: boolean }, context: Context) => unknown,
  ): void;
  on(name: string, handler: (event: ToolEvent, context: Context) => unknown): void;
  registerTool(tool: ToolDefinition): void;
  registerProvider(
    name: string,
    provider: { oauth: { name: string; login(login: Login): Promise<string> } },
  ): void;
  getActiveTools(): string[];
  registerCommand(
    name: string,
    command: {
      description: string;
      getArgumentCompletions(start: string): unknown[] | null;
      handler(line: string, context: Context): Promise<void>;
    },
  ): void;
  /** Adds to the conversation. It starts no turn, and steers one that is under way. */
  sendMessage(message: { customType: string; content: string; display: boolean }): void;
  pi: {
    VERSION: string;
    settings: Settings;
    ExtensionToolWrapper?: { prototype: ToolWrapper };
    AgentSession?: { prototype: AgentSession };
  };
}

type Begin = (this: AgentSession, ...call: unknown[]) => Promise<unknown>;

export interface AgentSession {
  agent: { prompt(sent: unknown, ...rest: unknown[]): Promise<unknown> };
  sessionManager: { getCwd(): string };
  prompt: Begin;
  promptCustomMessage: Begin;
  sendCustomMessage: Begin;
}

export interface Result {
  content: { type: string; text?: string }[];
  isError?: boolean;
  details?: {
    files?: string[];
    resolvedPath?: string;
    meta?: { source?: { type: string; value: string } };
    async?: { jobId: string };
  };
}

export type Update = (partial: Result) => void;

export type Execute = (
  id: string,
  input: Input,
  signal?: AbortSignal,
  update?: Update,
  context?: unknown,
) => Promise<Result>;

export interface Tool {
  name: string;
  execute: Execute;
  approval?: string | ((input: Input) => { policy?: string } | undefined);
  /** Only on `edit`. */
  mode?: string;
  /** Only on a built-in. */
  session?: ToolSession;
}

/** OMP puts one around every tool. It fires the events and asks for approval, then calls the tool. */
export interface ToolWrapper {
  tool: Tool;
  runner: Runner;
  execute: Execute;
}

export interface Runner {
  cwd: string;
}

export interface ToolSession {
  cwd: string;
  settings: Settings;
  conflictHistory?: { entries(): { absolutePath: string }[] };
  asyncJobManager?: { getJob(id: string): { label: string } | undefined };
  getToolChoiceQueue?(): { peekPendingHead(): { id: string } | undefined } | undefined;
}

export interface FileWrite {
  path: string;
  displayPath: string;
  content?: string;
}

export interface ShellRun {
  env?: Record<string, string>;
  signal?: AbortSignal;
}

/** OMP's own native addon. */
export interface Natives {
  editInspect(mode: string, input: string): { paths: string[]; fileOps: { to?: string }[] };
  EditSession: {
    prototype: {
      apply(request: unknown, write: (error: unknown, file: FileWrite) => Promise<unknown>): Promise<unknown>;
    };
  };
  Shell: {
    prototype: { run(run: ShellRun, print: (error: null, text: string) => void): Promise<unknown> };
  };
}
