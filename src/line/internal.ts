// What the line layer offers to the package's other layers. Users import index.ts.
export { builtInFor } from "./builtins/index.js";
export { KEYWORD } from "./names.js";
export { awaitedBy } from "./parse/unfinished.js";
export { SIGPIPE_STATUS } from "./shell/io.js";
export { runLine } from "./run/line.js";
export { type KeyedQuestion, QUESTION, SUBJECT } from "./approval.js";
export { STATE } from "./state.js";
