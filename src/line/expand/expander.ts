import { close, openPipe } from "../../core/libc.js";
import type { Sink } from "../../core/streams.js";
import { homeFolder } from "../../policy/internal.js";
import { checkVariable } from "../names.js";
import type { Node, Word } from "../parse/tree.js";
import { withinLimit } from "../refusals.js";
import { ExpansionError } from "../run/control.js";
import { runInSubshell } from "../run/execute.js";
import type { Scope } from "../run/scope.js";
import type { Shell } from "../run/shell.js";
import { calculate } from "./arithmetic.js";
import { type Emit, Fields } from "./fields.js";
import { glob } from "./glob.js";
import { expandParameter } from "./parameter.js";
import { decode } from "./text.js";

/** bash numbers the descriptors of process substitutions down from here. */
const FIRST_SUBSTITUTION_FD = 63;

/** Expands the words of one command. */
export class Expander {
  readonly shell: Shell;
  readonly #scope: Scope;
  /** The exit code of the last command substitution. */
  status = 0;

  constructor(shell: Shell, scope: Scope) {
    this.shell = shell;
    this.#scope = scope;
  }

  /** With splitting and globs. */
  async words(words: readonly Word[]): Promise<string[]> {
    const fields = new Fields();
    for (const word of words) {
      const [piece] = word;
      if (word.length === 1 && piece!.type === "text") {
        fields.emit(piece!.text, piece!.quoted ? "quoted" : "bare");
      } else await this.expand(word, fields.emit);
      fields.end();
    }
    const expanded: string[] = [];
    for (const { text, pattern } of fields.all) {
      const matches = pattern === undefined ? undefined : await glob(this.shell, pattern);
      if (!matches?.length) expanded.push(text);
      else for (const match of matches) expanded.push(match);
      withinLimit("words in an expansion", expanded.length);
    }
    return expanded;
  }

  /** As one string. */
  async text(word: Word): Promise<string> {
    let whole = "";
    await this.expand(word, (text) => withinLimit("characters in an expansion", (whole += text).length));
    return whole;
  }

  async expand(word: Word, emit: Emit): Promise<void> {
    for (const piece of word) {
      if (piece.type === "text") emit(piece.text, piece.quoted ? "quoted" : "bare");
      else if (piece.type === "home") emit(this.lookUp("HOME") ?? homeFolder(), "quoted");
      else if (piece.type === "process") emit(this.#substituteProcess(piece.body), "quoted");
      else {
        const quoting = piece.quoted ? "quoted" : "expanded";
        if (piece.type === "command") emit(await this.#substituteCommand(piece.body), quoting);
        else if (piece.type === "arithmetic") emit(`${await calculate(piece.expression, this)}`, quoting);
        else if (piece.operation) {
          await expandParameter(this, piece.name, piece.operation, piece.quoted, emit);
        } else emit(this.valueOf(piece.name), quoting);
      }
    }
  }

  lookUp(name: string): string | undefined {
    return name === "?" ? `${this.shell.status}` : this.shell.variables.get(name);
  }

  valueOf(name: string): string {
    const value = this.lookUp(name);
    if (value !== undefined) return value;
    checkVariable(name);
    if (this.shell.options.nounset) throw new ExpansionError(`${name}: unbound variable`);
    return "";
  }

  async #substituteCommand(body: Node): Promise<string> {
    const chunks: Uint8Array[] = [];
    let size = 0;
    const collect: Sink = (chunk) => {
      withinLimit("characters in an expansion", (size += chunk.length));
      return void chunks.push(chunk);
    };
    const subshell = this.shell.fork();
    subshell.options.errexit = false;
    this.status = await runInSubshell(subshell, body, this.#scope.streams.with(1, collect));
    this.shell.job.throwIfStopped();
    if (body.type !== "list" || body.items.length > 0) this.shell.status = this.status;

    const text = decode(Buffer.concat(chunks), "$(...)").replaceAll("\0", "");
    let end = text.length;
    while (text[end - 1] === "\n") end--;
    return text.slice(0, end);
  }

  #substituteProcess(body: Node): string {
    const { shell } = this;
    let fd = FIRST_SUBSTITUTION_FD;
    while (this.#scope.streams[fd] !== undefined) fd--;
    if (fd <= 2) withinLimit("commands running at once", Infinity);
    const { read, write } = openPipe();
    const streams = this.#scope.streams.slice(0, 3).with(1, write);
    this.#scope.adopt(fd, read);
    shell.inBackground(
      () => runInSubshell(shell.fork(), body, streams),
      () => close(write),
    );
    return `/dev/fd/${fd}`;
  }
}
