// Puts the files in page/ together as one self-contained HTML page.
import { build, SHA256 } from "bun";

// The files are imported as text, not read from disk, so that a bundle of the user's app carries them.
// `as string` hides each path from the user's tsc, which before 7.1 would check them as modules, without DOM types.
const importFiles = (): Record<string, Promise<{ default: string }>> => ({
  "index.html": import("./page/index.html" as string, { with: { type: "text" } }),
  "style.css": import("./page/style.css" as string, { with: { type: "text" } }),
  "client.js": import("./page/client.ts" as string, { with: { type: "text" } }),
  "dom.js": import("./page/dom.ts" as string, { with: { type: "text" } }),
  "fields.js": import("./page/fields.ts" as string, { with: { type: "text" } }),
  "main.js": import("./page/main.ts" as string, { with: { type: "text" } }),
  "output.js": import("./page/output.ts" as string, { with: { type: "text" } }),
  "panel.js": import("./page/panel.ts" as string, { with: { type: "text" } }),
  "screen.js": import("./page/screen.ts" as string, { with: { type: "text" } }),
  "search.js": import("./page/search.ts" as string, { with: { type: "text" } }),
  "storage.js": import("./page/storage.ts" as string, { with: { type: "text" } }),
});

interface Parts {
  template: string;
  style: string;
  script: string;
}

/** Made at the first request for a page, so that a server with no visitors pays nothing. */
let parts: Promise<Parts> | undefined;

async function buildParts(): Promise<Parts> {
  const files: Record<string, string> = {};
  for (const [name, file] of Object.entries(importFiles())) files[`/page/${name}`] = (await file).default;
  // The bundler finds a file in memory only by the exact name that is imported, which ends in .js.
  const { outputs } = await build({
    entrypoints: ["/page/main.js"],
    files,
    loader: { ".js": "ts" },
    minify: { whitespace: true },
  });
  return {
    template: files["/page/index.html"]!,
    style: files["/page/style.css"]!,
    script: await outputs[0]!.text(),
  };
}

/** The page needs no token, so it holds the commands' names and nothing else about them. */
export async function answerWithPage(names: readonly string[]): Promise<Response> {
  const { template, style, script } = await (parts ??= buildParts());
  const html = template
    .replace("PAGE_COMMANDS", () => encodeURIComponent(JSON.stringify(names)))
    .replace("</head>", () => `<style>${style}</style><script type="module">${script}</script></head>`);
  const hashOf = (text: string): string => `'sha256-${SHA256.hash(text, "base64")}'`;
  return new Response(html, {
    headers: {
      "content-type": "text/html; charset=utf-8",
      "content-security-policy": `default-src 'none'; script-src ${hashOf(script)}; style-src ${hashOf(style)}; connect-src 'self'; img-src data:; frame-ancestors 'none'`,
      "referrer-policy": "no-referrer",
    },
  });
}
