// The rule that a download is never fed straight to an interpreter. Both passes hold it.
import { basename } from "node:path";

import { type Judgement, refusal } from "../policy/internal.js";

const DOWNLOADER = /^(curl|wget)$/;
const INTERPRETER = /^((ba|da|z|k|c|tc|a|fi|pw)?sh|python[\d.]*|perl|ruby|node|bun|php|eval|source|\.)$/;

/**
 * A stretch that output flows through: a pipe, or the substitutions in a command. Its two ends may start in
 * either order, so each leaves a mark here, and the later one is refused.
 */
export class Flow {
  /** Where the command that reads this one writes. */
  readonly next: Flow | undefined;
  readonly downloadedTexts: string[] = [];
  carriesDownload = false;
  interpreter: string | undefined;

  constructor(next?: Flow) {
    this.next = next;
  }

  /** Gives back the text of a command substitution, and remembers it if it may come from a download. */
  passOn(text: string): string {
    if (this.carriesDownload && text !== "") this.downloadedTexts.push(text);
    return text;
  }
}

export interface Flows {
  readonly input: Flow;
  readonly output: Flow;
  /** The substitutions in a command's words. */
  readonly words?: Flow | undefined;
}

export const outerFlows = (): Flows => ({ input: new Flow(), output: new Flow() });

export function pipelineFlows({ input, output }: Flows, stages: number): Flows[] {
  const flows: Flows[] = [];
  for (let next = output; flows.length < stages; next = flows[0]!.input) {
    flows.unshift({ input: flows.length === stages - 1 ? input : new Flow(next), output: next });
  }
  return flows;
}

/** Adds a refusal to `judgement` if its command would join a download to an interpreter. */
export function checkDownloads(judgement: Judgement, flows: Flows): void {
  for (const argv of judgement.commands) {
    const name = basename(argv[0]!);
    const interpreter = DOWNLOADER.test(name)
      ? markDownload(flows.output)
      : INTERPRETER.test(name) && runsDownload(argv, flows) && argv[0];
    if (!interpreter) continue;
    const predicate = "would run a download unseen, which is never allowed; save it and read it first";
    judgement.add({ refusal: refusal("destructive", interpreter, predicate), key: undefined });
  }
}

/** Gives the interpreter that it would reach. */
function markDownload(output: Flow): string | undefined {
  for (let flow: Flow | undefined = output; flow; flow = flow.next) {
    flow.carriesDownload = true;
    if (flow.interpreter) return flow.interpreter;
  }
  return undefined;
}

function runsDownload([program, ...args]: readonly string[], { input, words }: Flows): boolean {
  const script = args.find((arg) => arg === "-" || arg === "-s" || !arg.startsWith("-")) ?? "-";
  const source = /^(-s?|\/dev\/stdin)$/.test(script)
    ? input
    : script.startsWith("/dev/fd/")
      ? words
      : undefined;
  if (source) source.interpreter = program;
  // Without quotes, the script is only the first word of the text.
  const isScript = (text: string): boolean => script.startsWith(text) || text.trimStart().startsWith(script);
  return (source ? source.carriesDownload : words?.downloadedTexts.some(isScript)) === true;
}
