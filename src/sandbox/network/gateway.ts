import type { Server, Socket } from "node:net";

import type { Subprocess } from "bun";

import { Countdown } from "../../core/countdown.js";
import { DEFAULT_TIMEOUT_MS } from "../../core/job.js";
import type { Encoding, SpawnResult } from "../../core/types.js";
import { type Hosts, isLoopback } from "../../policy/internal.js";
import { withoutBrackets } from "./addresses.js";
import { type Approve, Caller, type CallOptions, type CallSubject } from "./caller.js";
import type { Inside } from "./inside.js";
import { PublishedPorts } from "./ports.js";
import { createProxy, tunnel } from "./proxy.js";
import { abort, accept, join } from "./sockets.js";
import { proxyVariables } from "./variables.js";

/** Both are above the ports that Linux hands out by itself. */
const PROXY_PORT = 61080;
const VISITORS_PORT = 61081;

const TIMEOUT = Symbol("timeout");

interface Door {
  address: string;
  port: number;
  serve(client: Socket): void;
}

/** The host's end of a sandbox's own network. It outlives the helper. */
export class Gateway {
  readonly #ports = new PublishedPorts();
  /** What listens inside and is served here. */
  readonly #doors: Door[] = [];
  /** Each call is given the proxy at a loopback address of its own, which tells whose a connection is. */
  readonly #callers = new Map<string, Caller>();
  /** Stands for the processes that outlived their calls. Undefined when there is no proxy. */
  readonly #stray: Caller | undefined;
  #callCount = 0;

  static async open(hosts: Hosts | undefined, ports: readonly number[]): Promise<Gateway> {
    const network = new Gateway(hosts, ports.length > 0);
    try {
      for (const port of new Set(ports)) await network.#ports.publish(port);
    } catch (error) {
      network.close();
      throw error;
    }
    return network;
  }

  private constructor(hosts: Hosts | undefined, hasPorts: boolean) {
    if (hasPorts) {
      this.#doors.push({
        address: "127.0.0.1",
        port: VISITORS_PORT,
        serve: (spare) => this.#ports.offer(spare),
      });
    }
    if (!hosts) return;
    const stray = (this.#stray = new Caller(hosts));
    const serve = createProxy(({ localAddress = "" }) => this.#callers.get(localAddress) ?? stray);
    this.#doors.push({ address: "0.0.0.0", port: PROXY_PORT, serve }, ...loopbackDoors(hosts, stray));
  }

  /** For the helper's `listenInside`. */
  get inside(): Inside {
    const listeners = this.#doors.map(({ address, port }) => ({ address, port }));
    return { listeners, visitorsPort: listeners.find(({ port }) => port === VISITORS_PORT)?.port };
  }

  /** Takes the listeners from a helper that has just started. No command has run there yet. */
  readonly ipc = (index: unknown, helper: Subprocess, server?: unknown): void => {
    const close = accept(server as Server, this.#doors[index as number]!.serve);
    void helper.exited.then(close);
    if (index === this.#doors.length - 1) helper.disconnect();
  };

  /** Runs one call, which must add `variables` to its commands' environment. The notices name what was blocked. */
  async during<Options extends CallOptions, Result extends SpawnResult<Encoding>>(
    subject: CallSubject,
    options: Options,
    call: (options: Options, variables?: Record<string, string>) => Promise<Result>,
  ): Promise<{ result: Result; notices: string[] }> {
    const stray = this.#stray;
    if (!stray) return { result: await call(options), notices: [] };
    const { onDecision, timeoutMs = DEFAULT_TIMEOUT_MS } = options;
    const stop = new AbortController();
    const signal = options.signal ? AbortSignal.any([options.signal, stop.signal]) : stop.signal;
    // The helper cannot tell when the proxy waits for a person, so where one may be asked the timeout is kept here.
    const clock = options.approve && new Countdown(timeoutMs, () => stop.abort(TIMEOUT));
    const approve = clock && untimed(options.approve!, clock);
    const caller = new Caller(stray.hosts, {
      approve,
      onDecision,
      subject,
      fail: (error) => stop.abort(error),
    });
    let jobsEnded: Promise<void> | undefined;
    const onJobs = (ended: Promise<void>): void => options.onJobs?.((jobsEnded = ended));

    const address = this.#nextAddress();
    this.#callers.set(address, caller);
    try {
      let result = await call(
        { ...options, signal, onJobs, ...(clock && { approve: caller.approve, timeoutMs: Infinity }) },
        proxyVariables(address, PROXY_PORT, stray.hosts),
      );
      if (stop.signal.reason !== TIMEOUT) stop.signal.throwIfAborted();
      if (result.killed && signal.reason === TIMEOUT) {
        result = { ...result, exitCode: 124, killed: "timeout" };
      }
      const strays = stray.takeNotices().map((notice) => `in the background: ${notice}`);
      return { result, notices: [...caller.takeNotices(), ...strays] };
    } finally {
      clock?.pause();
      caller.reportTo(stray);
      // A yes holds for the line's background jobs too.
      void Promise.resolve(jobsEnded).then(() => {
        this.#callers.delete(address);
        caller.stopAsking();
      });
    }
  }

  /** The rest ends with the helper. */
  close(): void {
    this.#ports.close();
  }

  /** From 127.128.0.0 up, clear of the loopback addresses that people choose. */
  #nextAddress(): string {
    const count = ++this.#callCount;
    return `127.${128 + ((count >> 16) % 127)}.${(count >> 8) & 255}.${count & 255}`;
  }
}

const untimed =
  (approve: Approve, clock: Countdown): Approve =>
  async (decision, question) => {
    clock.pause();
    try {
      return await approve(decision, question);
    } finally {
      clock.resume();
    }
  };

/** A listed port of the host's loopback is at the same place inside, so its clients need no proxy. */
function loopbackDoors(hosts: Hosts, caller: Caller): Door[] {
  const doors = new Map<string, Door>();
  for (const endpoint of hosts.patterns) {
    const { host, port } = endpoint;
    const address = host === "localhost" ? "127.0.0.1" : withoutBrackets(host);
    if (!port || !isLoopback(host) || (host === "localhost" && doors.has(`${address} ${port}`))) continue;
    const serve = (client: Socket): void =>
      void tunnel(endpoint, caller).then(
        (target) => join(client, target),
        () => abort(client),
      );
    doors.set(`${address} ${port}`, { address, port, serve });
  }
  return [...doors.values()];
}
