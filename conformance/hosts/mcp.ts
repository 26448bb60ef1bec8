// The two official clients behind one interface: `sdk` shakes hands, `client` speaks 2026-07-28 without.

import { Client as ModernClient } from "@modelcontextprotocol/client";
import { StdioClientTransport as ModernTransport } from "@modelcontextprotocol/client/stdio";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";

export interface CallOptions {
  signal?: AbortSignal;
  onprogress?: (report: { progress: number; message?: string }) => void;
}

export interface Connection {
  listTools(): Promise<{ tools: { name: string; outputSchema?: object }[] }>;
  callTool(
    params: { name: string; arguments: Record<string, unknown> },
    options?: CallOptions,
  ): Promise<Record<string, unknown>>;
  close(): Promise<void>;
}

export async function connect(style: string, command: string, args: string[]): Promise<Connection> {
  const info = { name: "realm-test", version: "0" };
  const server = { command, args, env: process.env as Record<string, string> };
  if (style === "handshake") {
    const client = new Client(info);
    await client.connect(new StdioClientTransport(server));
    return {
      listTools: () => client.listTools(),
      callTool: (params, options) => client.callTool(params, undefined, options),
      close: () => client.close(),
    };
  }
  const client = new ModernClient(info, { versionNegotiation: { mode: { pin: style } } });
  await client.connect(new ModernTransport(server));
  return client;
}
