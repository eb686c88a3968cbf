// `gh api` only reads when it sends a GET, or a GraphQL query.
import { UNKNOWN } from "../../../decision.js";
import type { Review } from "../../../entry.js";
import { valuesOf } from "./values.js";

/** Others can change the method, or the host that gets the token. */
const PLAIN_HEADER = /^(\0|(Accept|Content-Type|X-GitHub-[\w-]+|GraphQL-Features|If-[\w-]+|Time-Zone):)/i;
/** In a typed field, gh puts text from the repository in the place of these. */
const PLACEHOLDER = /\{(owner|repo|branch)\}|:(owner|repo|branch)\b/;
const GRAPHQL_TOKEN = /"""(?:\\"""|[^])*?(?:"""|$)|"(?:\\.|[^"\\\n\r])*"?|#[^\n\r]*|[{}()]|\w+/g;

export function checkApi(review: Review): void {
  const [endpoint = ""] = review.operands;
  const [typed, raw] = [valuesOf(review, "F"), valuesOf(review, "f")];
  const hasFields = typed.length + raw.length > 0;
  const isGraphql = /^\/?graphql$/.test(endpoint);
  const mayBeGraphql = isGraphql || endpoint.startsWith(UNKNOWN);

  const method = valuesOf(review, "X").at(-1) ?? (hasFields ? "POST" : "GET");
  if (!(mayBeGraphql ? /^(GET|HEAD|POST)$|\0/i : /^(GET|HEAD)$|\0/i).test(method)) {
    const hint = review.has("X") ? undefined : "to send fields with a GET, add -X GET";
    review.needExec("value", endpoint, `would get a ${method.toUpperCase()}, which can change things`, hint);
  }
  const header = valuesOf(review, "H").find((each) => !PLAIN_HEADER.test(each));
  if (header) review.needExec("value", header, "is a header that the policy does not understand");
  if (/^http:\/\/(?!(127\.0\.0\.1|([\w.]+\.)?localhost)(:\d+)?\/)/i.test(endpoint)) {
    review.needExec("value", endpoint, "would be sent the token in the clear", "use https");
  }
  for (const field of typed) {
    const file = /^[^=]*=@(.*)/s.exec(field)?.[1];
    if (file && file !== "-") review.path("read", file);
  }
  if (!isGraphql) return;

  const isQuery = (field: string): boolean => /^query\b/.test(field);
  const unseen = typed.filter(isQuery).find((field) => /^[^=]*=@/.test(field) || PLACEHOLDER.test(field));
  if (unseen) {
    review.needExec("value", unseen, "is a query that cannot be seen", "pass its text with -f query=");
  }
  for (const field of [...typed, ...raw].filter(isQuery)) {
    const other = review.isCodeKnown(field) && findOtherOperation(field.slice(field.indexOf("=") + 1));
    if (other) review.needExec("value", other, "is not a GraphQL query");
  }
}

/** The first word of a definition that is neither a query nor a fragment. */
function findOtherOperation(document: string): string | undefined {
  let [depth, isAtStart] = [0, true];
  for (const [token] of document.matchAll(GRAPHQL_TOKEN)) {
    if (token.startsWith("#")) continue;
    // No query needs the word outside its braces, so a server that splits definitions otherwise finds none either.
    if (depth <= 0 && token === "mutation") return token;
    if (isAtStart && !/^(query|fragment|\{)$/.test(token)) return token;
    if (token === "{" || token === "(") depth++;
    if (token === "}" || token === ")") depth--;
    isAtStart = depth <= 0 && token === "}";
  }
  return undefined;
}
