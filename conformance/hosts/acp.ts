// The official ACP client, connected to an agent that it starts.

import { spawn } from "node:child_process";
import { Readable, Writable } from "node:stream";
import { client, methods, ndJsonStream, PROTOCOL_VERSION } from "@agentclientprotocol/sdk";

export async function connect(command: string, args: string[]) {
  const { stdin, stdout } = spawn(command, args, { stdio: ["pipe", "pipe", "inherit"] });
  const stream = ndJsonStream(Writable.toWeb(stdin), Readable.toWeb(stdout) as ReadableStream<Uint8Array>);
  const { agent } = client({ name: "realm-test" }).connect(stream);
  await agent.request(methods.agent.initialize, { protocolVersion: PROTOCOL_VERSION });
  return agent;
}
