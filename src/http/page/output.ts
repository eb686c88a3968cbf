// One run's output. A long one is shown as its start and its end, and kept whole for a download.
import type { OutputEvent } from "../protocol.js";
import { element, part } from "./dom.js";
import { Screen } from "./screen.js";

const HEAD_CHARACTERS = 500_000;
const TAIL_CHARACTERS = 8000;
const MAX_DOWNLOAD_BYTES = 256_000_000;
const DRAW_INTERVAL_MS = 100;

export class Output {
  readonly #box: HTMLElement;
  readonly #notice: HTMLElement;
  readonly #download: HTMLElement;
  readonly #head = new Screen();
  /** Holds the gap and the tail, which are drawn afresh as the tail moves on. */
  readonly #end = element("div", {});
  /** As blobs, which the browser may move to disk. */
  readonly #kept: Blob[] = [];
  #keptBytes = 0;
  #headRoom = HEAD_CHARACTERS;
  #isHeadFull = false;
  /** The last of what did not fit in the head. */
  #tail: OutputEvent[] = [];
  #isCut = false;
  #isFollowing = true;
  #timer: ReturnType<typeof setTimeout> | undefined;

  /** Empties the panel's output, and takes it over. */
  constructor(root: HTMLElement, fileName: string) {
    this.#box = part(root, "#output");
    this.#notice = part(root, "#notice");
    this.#download = part(root, "#download");
    this.#box.replaceChildren(this.#head.node, this.#end);
    this.#notice.hidden = this.#download.hidden = true;
    this.#download.onclick = () => save(new Blob(this.#kept, { type: "text/plain" }), fileName);
  }

  add({ stream, text }: OutputEvent): void {
    if (this.#keptBytes < MAX_DOWNLOAD_BYTES) {
      this.#kept.push(new Blob([text]).slice(0, MAX_DOWNLOAD_BYTES - this.#keptBytes));
      this.#keptBytes += this.#kept.at(-1)!.size;
    }
    if (this.#timer === undefined) {
      const { scrollTop, clientHeight, scrollHeight } = this.#box;
      this.#isFollowing = scrollTop + clientHeight >= scrollHeight - clientHeight / 4;
      this.#timer = setTimeout(() => this.draw(), DRAW_INTERVAL_MS);
    }
    const rest = this.#isHeadFull ? text : this.#addToHead({ stream, text });
    if (rest !== "") this.#addToTail({ stream, text: rest });
  }

  /** Brings the view up to date. It happens by itself too, a moment after output is added. */
  draw(): void {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    const tail = new Screen();
    for (const event of this.#tail) tail.write(event);
    const gap = this.#isCut ? [element("p", { className: "gap soft" }, "[output left out]")] : [];
    this.#end.replaceChildren(...gap, tail.node);

    const kept = this.#keptBytes < MAX_DOWNLOAD_BYTES ? "all" : "the first";
    const megabytes = (this.#keptBytes / 1e6).toFixed(1);
    this.#notice.textContent = `Only the start and the end are shown. The download has ${kept} ${megabytes} MB.`;
    this.#notice.hidden = !this.#isCut;
    this.#download.hidden = this.#keptBytes === 0;
    if (this.#isFollowing) this.#box.scrollTop = this.#box.scrollHeight;
  }

  /** Gives what did not fit. The head ends with a whole line, unless that line is longer than the tail. */
  #addToHead({ stream, text }: OutputEvent): string {
    const lineEnd = text.indexOf("\n", this.#headRoom) + 1 || Infinity;
    const end = Math.min(lineEnd, this.#headRoom + TAIL_CHARACTERS);
    this.#head.write({ stream, text: text.slice(0, end) });
    this.#headRoom -= text.length;
    this.#isHeadFull = end <= text.length;
    return text.slice(end);
  }

  #addToTail(event: OutputEvent): void {
    this.#tail.push(event);
    let excess = this.#tail.reduce((sum, { text }) => sum + text.length, -TAIL_CHARACTERS);
    if (excess <= 0) return;
    this.#isCut = true;
    while (excess > this.#tail[0]!.text.length) excess -= this.#tail.shift()!.text.length;
    // It starts with a whole line, unless nothing would be left.
    const { stream, text } = this.#tail[0]!;
    const lineStart = text.indexOf("\n", excess - 1) + 1;
    const isUsable = lineStart > 0 && (lineStart < text.length || this.#tail.length > 1);
    this.#tail[0] = { stream, text: text.slice(isUsable ? lineStart : excess) };
  }
}

function save(blob: Blob, fileName: string): void {
  const href = URL.createObjectURL(blob);
  element("a", { href, download: fileName }).click();
  URL.revokeObjectURL(href);
}
