// The shape of the source, as docs/architecture.md describes it.
import { expect, test } from "bun:test";
import { readFileSync } from "node:fs";
import { dirname, join } from "node:path";

import manifest from "../package.json";
import { REPO } from "./support.js";

/** Each layer, innermost first, with the modules that it offers to the others and the packages that it may use. */
const LAYERS = {
  core: { offers: /./ },
  pwsh: { offers: /^pwsh$/ },
  policy: { offers: /^(index|internal|file|describe)$/ },
  line: { offers: /^(index|internal|check|options|session|state)$/, packages: /^unbash$/ },
  sandbox: { offers: /^(index|options|default|errors)$/ },
  ask: { offers: /^(ask|index)$/ },
  tool: { offers: /^(tool|index)$/ },
  http: { offers: /^(index|remedy)$/ },
  cli: { offers: /^$/, packages: /^@modelcontextprotocol\/server\b/ },
};

const SOURCES = [...new Bun.Glob("**/*.ts").scanSync(`${REPO}/src`)].map((path) => ({
  path: path.replace(/\.ts$/, ""),
  text: readFileSync(`${REPO}/src/${path}`, "utf8"),
}));

const IMPORTS = SOURCES.flatMap(({ path, text }) =>
  Array.from(text.matchAll(/(?:from |import\(|require\()"([^"\s]+)"[;)]/g), ([, target]) => ({
    from: path,
    to: target.startsWith(".") ? join(dirname(path), target).replace(/\.js$/, "") : target,
    isPackage: !target.startsWith("."),
  })),
);

const layerOf = (path) => path.split("/")[0];
const show = ({ from, to }) => `${from} -> ${to}`;

test("imports point inward, at the modules that a layer offers", () => {
  const order = Object.keys(LAYERS);
  const isFine = ({ from, to, isPackage }) => {
    const [own, other] = [layerOf(from), layerOf(to)];
    if (isPackage) return /^(bun|node:|fs$)/.test(to) || LAYERS[own].packages?.test(to);
    return (
      own === other ||
      (order.indexOf(other) < order.indexOf(own) && LAYERS[other]?.offers.test(to.replace(/^\w+\//, "")))
    );
  };
  expect(IMPORTS.length).toBeGreaterThan(SOURCES.length);
  expect(IMPORTS.filter((each) => !isFine(each)).map(show)).toEqual([]);
  expect(Object.keys(manifest.dependencies)).toEqual(["unbash"]);
});

test("no files or folders import each other in a circle, not even for a type", () => {
  // An import counts between the two entries of the deepest folder that holds both its ends.
  const edges = new Map();
  for (const { from, to } of IMPORTS.filter(({ isPackage }) => !isPackage)) {
    const [a, b] = [from.split("/"), to.split("/")];
    const depth = a.findIndex((name, index) => name !== b[index]) + 1;
    const [source, target] = [a, b].map((names) => names.slice(0, depth).join("/"));
    if (depth > 0) edges.set(source, (edges.get(source) ?? new Set()).add(target));
  }
  const circles = [];
  const done = new Set();
  const visit = (node, trail) => {
    if (trail.includes(node)) return circles.push([...trail.slice(trail.indexOf(node)), node].join(" -> "));
    if (!done.has(node)) for (const next of edges.get(node) ?? []) visit(next, [...trail, node]);
    done.add(node);
  };
  for (const node of edges.keys()) visit(node, []);
  expect(circles).toEqual([]);
});

test("one file starts processes, and one uses the FFI", () => {
  const filesWith = (pattern) => SOURCES.filter(({ text }) => pattern.test(text)).map(({ path }) => path);
  expect(
    filesWith(/Bun\.(spawn|\$)|child_process|import \{[^}]*(\bspawn(Sync)?\b|\$)[^}]*\} from "bun"/),
  ).toEqual(["core/launch"]);
  expect(filesWith(/"bun:ffi"/)).toEqual(["core/libc"]);
});
