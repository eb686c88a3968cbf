// One command's form, preview and result. Each has its own, so a run goes on while another tab is shown.
import { fetchForm, fetchPreview, type Payload, Problem, readRun, startRun, Unreachable } from "./client.js";
import { part } from "./dom.js";
import { createFields, type Fields } from "./fields.js";
import { Output } from "./output.js";
import { recall, remember } from "./storage.js";

const RECONNECT_MS = 2000;

export class Panel {
  readonly node = document.importNode(
    part<HTMLFormElement>(part<HTMLTemplateElement>(document, "template").content, "form"),
    true,
  );
  readonly #name: string;
  #fields: Promise<Fields> | undefined;
  /** Counts previews, so that a slow answer cannot replace a newer one. */
  #previews = 0;
  #reconnect: ReturnType<typeof setTimeout> | undefined;
  #running: AbortController | undefined;

  constructor(name: string) {
    this.#name = name;
    this.node.oninput = () => void this.#edit();
    this.node.onsubmit = (event) => {
      event.preventDefault();
      if (!this.#running) void this.#run();
    };
    this.node.onkeydown = (event) => {
      if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) this.node.requestSubmit();
    };
    this.#part("#stop").onclick = () => this.#running?.abort();
    this.#part("#clear").onclick = () => void this.#edit({});
  }

  /** Shows what the form would run. A failure is shown in the panel. */
  refresh(): void {
    this.#preview().catch(() => {});
  }

  #part<Type extends HTMLElement>(selector: string): Type {
    return part<Type>(this.node, selector);
  }

  /** The form is built once, however often it is asked for meanwhile. After a failure it is fetched again. */
  #load(): Promise<Fields> {
    return (this.#fields ??= fetchForm(this.#name).then(
      (form) => {
        const fields = createFields(this.node, form);
        fields.write((recall(`form:${this.#name}`) ?? {}) as Payload);
        return fields;
      },
      (error: Error) => {
        this.#fields = undefined;
        throw error;
      },
    ));
  }

  async #edit(replacement?: Payload): Promise<void> {
    const fields = await this.#fields;
    if (!fields) return;
    if (replacement) fields.write(replacement);
    this.#part("#unsaved").hidden = remember(`form:${this.#name}`, fields.read());
    this.refresh();
  }

  /** The server builds the argv, so what is shown is what would run. It throws if nothing could run. */
  async #preview(): Promise<{ payload: Payload; line: string }> {
    const turn = ++this.#previews;
    let line = "";
    let problem: Problem | undefined;
    try {
      const payload = (await this.#load()).read();
      const { decision, remedy, ...preview } = await fetchPreview(this.#name, payload);
      line = preview.line;
      if (!decision.allowed) throw new Problem(decision.reason, remedy);
      return { payload, line };
    } catch (error) {
      problem = error as Problem;
      throw error;
    } finally {
      if (turn === this.#previews) {
        this.#part("#preview").textContent = line;
        this.#showProblem(problem);
      }
    }
  }

  #showProblem(problem: Problem | undefined): void {
    const message = problem?.message ?? "";
    // A screen reader would announce the same text again at each attempt to reconnect.
    if (this.#part("#problem").textContent !== message) this.#part("#problem").textContent = message;
    this.#part("#remedy").hidden = !problem?.remedy;
    this.#part("#remedy code").textContent = problem?.remedy ?? "";
    clearTimeout(this.#reconnect);
    if (problem instanceof Unreachable) this.#reconnect = setTimeout(() => this.refresh(), RECONNECT_MS);
  }

  async #run(): Promise<void> {
    const { signal } = (this.#running = new AbortController());
    const output = new Output(this.node, `${this.#name}.txt`);
    let hasStarted = false;
    this.#showStatus("Running", "soft");
    this.#part("#ran").textContent = "Output";
    this.#part("#result").scrollIntoView({ block: "nearest" });
    this.#swapButtons("#run", "#stop");
    try {
      const { payload, line } = await this.#preview();
      const response = await startRun(this.#name, payload, signal);
      hasStarted = true;
      this.#part("#ran").textContent = `Output of ${line}`;
      const { exitCode, timedOut, durationMs } = await readRun(response, signal, (event) =>
        output.add(event),
      );
      const ending = `${timedOut ? "Timed out. " : ""}Exit code ${exitCode} in ${Math.round(durationMs)} ms`;
      this.#showStatus(ending, exitCode === 0 ? "succeeded" : "failed");
    } catch (error) {
      if (signal.aborted) return this.#showStatus("Stopped", "soft");
      this.#showStatus(hasStarted ? "Did not finish" : "Not run", "failed");
      this.#showProblem(error as Problem);
    } finally {
      output.draw();
      this.#running = undefined;
      this.#swapButtons("#stop", "#run");
    }
  }

  #showStatus(textContent: string, className: "soft" | "succeeded" | "failed"): void {
    Object.assign(this.#part("#status"), { textContent, className });
  }

  /** Disables one button and enables the other, which takes the focus that a disabled button would lose. */
  #swapButtons(from: string, to: string): void {
    const [old, next] = [this.#part<HTMLButtonElement>(from), this.#part<HTMLButtonElement>(to)];
    next.disabled = false;
    if (document.activeElement === old) next.focus();
    old.disabled = true;
  }
}
