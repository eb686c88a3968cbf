// A line may be long for the sake of its heredocs. One that is long with syntax would stall the host as it is parsed.
import { forEachChild, parse, type ParsedScript, type SyntaxNode } from "unbash";

import { LIMITS, withinLimit } from "../refusals.js";

/** Any part of the syntax has one of these at its edge. */
const EDGE = /[^\w./-]/g;
const EDGES_PER_TRIAL = 150_000;

/** Parses ever longer starts of a large text, so that it is refused before much more than the limit is built. */
export function parseWithinLimit(text: string): ParsedScript {
  if (text.length * 3 < LIMITS["parts of a line"]) return parse(text);
  for (EDGE.lastIndex = 0; ;) {
    let edges = 0;
    while (edges < EDGES_PER_TRIAL && EDGE.test(text)) edges++;
    const isWhole = edges < EDGES_PER_TRIAL;
    const script = parse(isWhole ? text : text.slice(0, EDGE.lastIndex));
    let parts = 0;
    const count = (node: SyntaxNode): void => {
      withinLimit("parts of a line", ++parts);
      forEachChild(node, count);
    };
    count(script);
    if (isWhole) return script;
  }
}
