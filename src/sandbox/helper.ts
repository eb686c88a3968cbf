// The one long-lived process inside the sandbox. It runs the same code as an unconfined call.
import { writeFileSync } from "node:fs";

import { stdin, stdout } from "bun";

import type { SpawnOptions, SpawnResult } from "../core/types.js";
import { definePolicy, type Policy, spawnJudged } from "../policy/internal.js";
import {
  type Callback,
  encode,
  readMessages,
  type Task,
  type ToHelper,
  type ToHost,
  UNBOUNDED_OPTIONS,
} from "./protocol.js";

type Call = Extract<ToHelper, { type: "call" }>;

const ABORTED: SpawnResult = {
  exitCode: 130,
  stdout: "",
  stderr: "",
  killed: "abort",
  truncated: false,
  durationMs: 0,
};

const output = stdout.writer();
const running = new Map<number, AbortController>();
const questions = new Map<number, (value: unknown) => void>();
let questionCount = 0;
let policy: Policy;

function send(message: ToHost): void {
  void output.write(encode(message));
  void output.flush();
}

function optionsOf({ id, options, callbacks }: Call, asked: Set<number>): Record<string, unknown> {
  const ask = (callback: Callback, ...args: unknown[]): Promise<unknown> =>
    new Promise((resolve) => {
      const question = ++questionCount;
      asked.add(question);
      questions.set(question, (value) => (asked.delete(question), resolve(value)));
      send({ type: "question", id, question, callback, args });
    });
  for (const name of UNBOUNDED_OPTIONS) if (options[name] === null) options[name] = Infinity;
  for (const name of callbacks) {
    if (name === "onOutput") {
      options[name] = (chunk: Uint8Array, stream: string) => ask(name, chunk.toBase64(), stream);
    } else if (name !== "stdin") options[name] = (...args: unknown[]) => ask(name, ...args);
    else {
      const pull = async (controller: ReadableStreamDefaultController): Promise<void> => {
        const chunk = await ask(name);
        if (typeof chunk === "string") controller.enqueue(Uint8Array.fromBase64(chunk));
        else controller.close();
      };
      options[name] = new ReadableStream({ pull }, { highWaterMark: 0 });
    }
  }
  return options;
}

async function perform(task: Task, options: object): Promise<SpawnResult> {
  if ("line" in task) {
    // Loaded on demand, to keep start-up short.
    const { runLine } = await import("../line/internal.js");
    return runLine(task.line, { ...options, policy }, task.state);
  }
  const learned = task.learned && { ...task.learned, options: new Map(task.learned.options) };
  return spawnJudged(policy, options as SpawnOptions, { ...task, learned });
}

async function serve(call: Call): Promise<void> {
  const { id, task } = call;
  const controller = new AbortController();
  const asked = new Set<number>();
  running.set(id, controller);
  const outcome = await perform(task, { ...optionsOf(call, asked), signal: controller.signal }).then(
    (result) => ({ result }),
    // For the caller the task had begun, even if its abort arrived first here.
    (error) =>
      error === controller.signal.reason
        ? { result: ABORTED }
        : { error: { ...error, name: error?.name, message: error?.message } },
  );
  running.delete(id);
  for (const question of asked) questions.delete(question);
  send({ type: "end", id, ...outcome, state: "state" in task ? task.state : undefined });
}

function receive(message: ToHelper): void {
  switch (message.type) {
    case "start":
      for (const name in process.env) delete process.env[name];
      Object.assign(process.env, message.env);
      if (message.gitconfig) writeFileSync(`${message.env["HOME"]}/.gitconfig`, message.gitconfig);
      policy = definePolicy(message.config);
      return send({ type: "pong" });
    case "call":
      return void serve(message);
    case "abort":
      return running.get(message.id)?.abort();
    case "answer":
      questions.get(message.question)?.(message.value);
      return void questions.delete(message.question);
    case "ping":
      return send({ type: "pong" });
  }
}

await readMessages(stdin.stream(), (message) => receive(message as ToHelper));
// The host is gone, and the sandbox ends with this process.
process.exit();
