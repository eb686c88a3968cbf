// Walks a whole line before any of it runs, and judges what can already be known.
import { basename, resolve } from "node:path";

import {
  judge,
  judgePath,
  type Policy,
  type Refusal,
  refusal,
  type Resolver,
  UNKNOWN,
  type Verdict,
} from "../policy/internal.js";
import { builtInFor, withoutCommandPrefix } from "./builtins/index.js";
import { Fields, globBase } from "./expand/fields.js";
import { checkCommandName, IDENTIFIER, splitAssignment } from "./names.js";
import type { Subject } from "./options.js";
import type { ParsedLine } from "./parse/index.js";
import type { Expression, Node, Redirect, Simple, Word } from "./parse/tree.js";
import type { Variables } from "./state.js";

export interface Finding {
  refusal: Refusal;
  isFinal: boolean;
  subject: Subject;
  /** Whether the command will run with exactly this argv. */
  isExact: boolean;
}

/** What is known of a shell at one point of the line. */
interface Place {
  cwd: string | undefined;
  logicalCwd: string | undefined;
  variables: Variables;
  hasInput: boolean;
  /** Whether its input may come from a download. */
  isFedByDownload?: boolean;
}

const DOWNLOADER = /^(curl|wget)$/;
const INTERPRETER = /^((ba|da|z|k|c|tc|a|fi|pw)?sh|python[\d.]*|perl|ruby|node|bun|php)$/;

const forked = (place: Place): Place => ({ ...place, variables: place.variables.copy() });

export class Inspector {
  readonly findings: Finding[] = [];
  readonly #policy: Policy;
  readonly #assigned: ReadonlySet<string>;
  readonly #needsNames: boolean;
  readonly #resolver: Resolver;
  #downloads = 0;
  #hasMoved = false;

  constructor(policy: Policy, { assigned }: ParsedLine, needsNames: boolean, resolver: Resolver) {
    this.#resolver = resolver;
    this.#policy = policy;
    this.#assigned = assigned;
    this.#needsNames = needsNames;
  }

  visit(node: Node, place: Place): void {
    switch (node.type) {
      case "simple":
        return this.#simple(node, place);
      case "list":
        return node.items.forEach((item) => this.visit(item, place));
      case "not":
        return this.visit(node.body, place);
      case "subshell":
        return this.visit(node.body, forked(place));
      case "pipeline": {
        const before = this.#downloads;
        return node.stages.forEach((stage, index) => {
          const input = index > 0 && { hasInput: true, isFedByDownload: this.#downloads > before };
          this.visit(stage, { ...forked(place), ...input });
        });
      }
      case "chain": {
        this.visit(node.items[0]!, place);
        const firstOr = node.operators.includes("||") ? node.operators.indexOf("||") + 1 : Infinity;
        this.#perhaps(place, node.items.slice(1, firstOr));
        return node.items.slice(firstOr).forEach((item) => this.#perhaps(place, [item]));
      }
      case "if":
        for (const { condition, body } of node.branches) this.#perhaps(place, [condition, body]);
        return this.#perhaps(place, node.otherwise ? [node.otherwise] : []);
      case "while":
        return this.#perhaps(place, [node.condition, node.body]);
      case "for":
        this.#words(node.words, place);
        return this.#perhaps(place, [node.body]);
      case "redirected":
        this.#redirects(node.redirects, place);
        return this.visit(node.body, place);
    }
  }

  /** Steps that may not run. If they change the folder, it is unknown afterwards. */
  #perhaps(place: Place, nodes: readonly Node[]): void {
    const branch = { ...place };
    for (const node of nodes) this.visit(node, branch);
    if (branch.cwd !== place.cwd) place.cwd = place.logicalCwd = undefined;
  }

  #note({ refusal, isFinal }: Verdict, argv: readonly string[], { cwd }: Place, isExact: boolean): void {
    if (!refusal) return;
    const subject = { argv: argv.map((word) => word.replaceAll(UNKNOWN, "...")), cwd: cwd ?? "..." };
    this.findings.push({
      refusal,
      isFinal,
      subject,
      isExact: isExact && cwd !== undefined && !argv.some((word) => word.includes(UNKNOWN)),
    });
  }

  #simple({ assignments, words, redirects }: Simple, place: Place): void {
    const downloadsBefore = this.#downloads;
    const fields = this.#words(words, place);
    const argv = withoutCommandPrefix(fields.map(({ text }) => text));
    const variables = argv.length > 0 && assignments.length > 0 ? place.variables.copy() : place.variables;
    for (const { name, value } of assignments) {
      const text = this.#words([value], place, true)[0]?.text ?? "";
      if (name !== "IFS") variables.set(name, text, argv.length > 0 || undefined);
    }
    const usesDownload = this.#downloads > downloadsBefore;
    const builtIn = argv.length > 0 ? builtInFor(argv) : undefined;

    if (argv.length > 0 && argv[0] !== "cd") {
      checkCommandName(argv[0]!);
      const verdict = judge(this.#policy, argv, {
        cwd: place.cwd,
        changes: builtIn && argv[0] !== "xargs" ? undefined : variables.changes,
        stdin: place.hasInput || redirects.some(({ fd }) => fd === 0),
        isBuiltIn: builtIn !== undefined,
        needsName: this.#needsNames,
        resolver: this.#resolver,
      });
      this.#redirects(redirects, place);
      this.#checkDownloads(
        verdict,
        usesDownload,
        place.isFedByDownload === true || this.#downloads > downloadsBefore,
      );
      this.#note(verdict, argv, place, argv[0] !== "xargs" && fields.every(({ pattern }) => !pattern));
    } else this.#redirects(redirects, place);

    builtIn?.validate?.(argv.slice(1));
    if (argv[0] === "cd") {
      this.#changeFolder(
        argv.slice(1),
        place,
        fields.some(({ pattern }) => pattern),
      );
    }
    if (argv[0] === "export" || argv[0] === "unset") this.#declare(argv, place);
  }

  #checkDownloads(verdict: Verdict, isInArguments: boolean, isInInput: boolean): void {
    for (const [program, ...args] of verdict.commands) {
      const name = basename(program!);
      if (DOWNLOADER.test(name)) this.#downloads++;
      if (!INTERPRETER.test(name)) continue;
      const script = args.find((arg) => arg === "-" || arg === "-s" || !arg.startsWith("-"));
      const readsInput = script === undefined || /^(-s?|\/dev\/stdin)$/.test(script);
      if (readsInput ? isInInput : isInArguments && /^\0|^\/dev\/fd\//.test(script)) {
        verdict.refuse(
          refusal(
            "destructive",
            program!,
            "would run a download unseen, which is never allowed; save it and read it first",
          ),
          true,
        );
      }
    }
  }

  #changeFolder(args: readonly string[], place: Place, hasGlob: boolean): void {
    const [target = this.#known("HOME", place) ?? UNKNOWN] = args.filter((arg) => !/^-[LP-]/.test(arg));
    const from = target.startsWith("/") ? "/" : place.logicalCwd;
    const isKnown =
      from !== undefined && !hasGlob && target !== "-" && !target.includes(UNKNOWN) && !args.includes("-P");
    const logicalCwd = isKnown ? resolve(from, target) : undefined;
    const argv = ["cd", logicalCwd ?? UNKNOWN];
    this.#note(
      judge(this.#policy, argv, { cwd: undefined, isBuiltIn: true, resolver: this.#resolver }),
      argv,
      place,
      true,
    );
    this.#hasMoved = true;
    Object.assign(place, { logicalCwd, cwd: logicalCwd && this.#resolver.workingFolder(logicalCwd) });
  }

  #declare([command, ...args]: readonly string[], { variables }: Place): void {
    for (const arg of args) {
      const [name, value] = splitAssignment(arg);
      if (!IDENTIFIER.test(name)) continue;
      if (command === "unset") variables.set(name, undefined, false);
      else variables.set(name, value ?? variables.get(name), true);
    }
  }

  #redirects(redirects: readonly Redirect[], place: Place): void {
    for (const redirect of redirects) {
      if (redirect.type === "text") this.#words([redirect.text], place, true);
      if (redirect.type !== "file") continue;
      const targets = this.#words([redirect.target], place);
      for (const { text, pattern } of targets.length > 0
        ? targets
        : [{ text: UNKNOWN, pattern: undefined }]) {
        const verdict = judgePath(this.#policy, redirect.operator, text, {
          cwd: place.cwd,
          resolver: this.#resolver,
        });
        this.#note(verdict, [redirect.operator, text], place, !pattern);
      }
    }
  }

  /** The words as far as they are known. A glob stays as it was typed. */
  #words(words: readonly Word[], place: Place, isOneString = false): Fields["all"] {
    const fields = new Fields();
    for (const word of words) {
      for (const piece of word) {
        const quoted = isOneString || !("quoted" in piece) || piece.quoted;
        if (piece.type === "text") fields.emit(piece.text, quoted ? "quoted" : "bare");
        else fields.emit(this.#valueOf(piece, place) ?? UNKNOWN, quoted ? "quoted" : "expanded");
      }
      fields.end();
    }
    for (const { pattern } of fields.all) {
      const folder = pattern && globBase(pattern);
      if (folder) {
        this.#note(
          judgePath(this.#policy, "*", folder, { cwd: place.cwd, resolver: this.#resolver }),
          ["*", folder],
          place,
          true,
        );
      }
    }
    return fields.all;
  }

  #valueOf(piece: Exclude<Word[number], { type: "text" }>, place: Place): string | undefined {
    if (piece.type === "home") return this.#known("HOME", place);
    if (piece.type === "variable" && !piece.operation) return this.#known(piece.name, place);
    if (piece.type === "command" || piece.type === "process") this.visit(piece.body, forked(place));
    else if (piece.type === "arithmetic") this.#words(operandsOf(piece.expression), place, true);
    else this.#words(Object.values(piece.operation!).filter(Array.isArray), place, true);
    return piece.type === "process" ? "/dev/fd/63" : undefined;
  }

  #known(name: string, { variables }: Place): string | undefined {
    const mayChange = name === "?" || this.#assigned.has(name) || (this.#hasMoved && name.endsWith("PWD"));
    return mayChange ? undefined : (variables.get(name) ?? "");
  }
}

const operandsOf = (expression: Expression): Word[] =>
  "operand" in expression ? [expression.operand] : expression.operands.flatMap(operandsOf);
