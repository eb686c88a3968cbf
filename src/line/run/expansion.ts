import { close, openPipe } from "../../core/libc.js";
import type { Sink } from "../../core/streams.js";
import { Flow } from "../downloads.js";
import { Expander } from "../expand/expander.js";
import { glob } from "../expand/glob.js";
import type { ExpansionHost } from "../expand/host.js";
import { decode } from "../expand/text.js";
import type { Node } from "../parse/tree.js";
import { withinLimit } from "../refusals.js";
import type { Streams } from "../shell/io.js";
import type { Shell } from "../shell/shell.js";
import type { Variables } from "../state.js";
import type { Descriptors } from "./descriptors.js";

/** bash numbers the descriptors of process substitutions down from here. */
const FIRST_SUBSTITUTION_FD = 63;

export type RunSubshell = (shell: Shell, body: Node, streams: Streams) => Promise<number>;

/** A running shell's side of expanding some words of one command. */
export class Expansion implements ExpansionHost {
  readonly isPreview = false;
  readonly expander = new Expander(this);
  /** The exit code of the last command substitution. */
  status = 0;
  /** Where its substitutions write. Undefined until there is one. */
  flow: Flow | undefined;
  readonly #shell: Shell;
  readonly #descriptors: Descriptors;
  readonly #runSubshell: RunSubshell;

  constructor(shell: Shell, descriptors: Descriptors, runSubshell: RunSubshell) {
    this.#shell = shell;
    this.#descriptors = descriptors;
    this.#runSubshell = runSubshell;
  }

  get variables(): Variables {
    return this.#shell.variables;
  }

  get rejectsUnset(): boolean {
    return this.#shell.options.nounset;
  }

  lookUp(name: string): string | undefined {
    return name === "?" ? `${this.#shell.status}` : this.variables.get(name);
  }

  glob(pattern: string): Promise<string[]> {
    return glob(this.#shell, pattern);
  }

  async substituteCommand(body: Node): Promise<string> {
    const chunks: Uint8Array[] = [];
    let size = 0;
    const collect: Sink = (chunk) => {
      withinLimit("characters in an expansion", (size += chunk.length));
      return void chunks.push(chunk);
    };
    const subshell = this.#fork();
    subshell.options.errexit = false;
    this.status = await this.#runSubshell(subshell, body, this.#descriptors.streams.with(1, collect));
    subshell.job.throwIfStopped();
    if (body.type !== "list" || body.items.length > 0) this.#shell.status = this.status;

    const whole = decode(Buffer.concat(chunks), "$(...)").replaceAll("\0", "");
    let end = whole.length;
    while (whole[end - 1] === "\n") end--;
    return this.flow!.passOn(whole.slice(0, end));
  }

  substituteProcess(body: Node): string {
    const { streams } = this.#descriptors;
    let fd = FIRST_SUBSTITUTION_FD;
    while (streams[fd] !== undefined) fd--;
    if (fd <= 2) withinLimit("commands running at once", Infinity);
    // It shares its input with the command, so neither can be sure what it will read.
    this.#shell.line.unread.delete(streams[0]);
    const { read, write } = openPipe();
    const own = streams.slice(0, 3).with(1, write);
    this.#descriptors.adopt(fd, read);
    this.#shell.inBackground(
      () => this.#runSubshell(this.#fork(), body, own),
      () => close(write),
    );
    return `/dev/fd/${fd}`;
  }

  #fork(): Shell {
    const { input, output } = this.#shell.flows;
    return this.#shell.fork({ input, output: (this.flow ??= new Flow(output)) });
  }
}
