/** Modules that OMP supplies to an extension. */

declare module "@oh-my-pi/pi-coding-agent/extensibility/plugins" {
  export function getPluginSettings(plugin: string, cwd: string): Promise<object>;
}

declare module "@oh-my-pi/pi-ai" {
  export function completeSimple(
    model: object,
    context: object,
    options: object,
  ): Promise<import("./omp.ts").Message & { errorMessage?: string }>;
}

declare module "@oh-my-pi/pi-coding-agent/tools/path-utils" {
  export function resolveReadPath(path: string, cwd: string): string;
}
