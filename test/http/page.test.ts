import { afterAll, expect } from "bun:test";

import { serve } from "../../src/http/index.js";
import { isRunning, scratch, testWith, until } from "../support.js";
import { DEMO } from "./tool.js";

const executablePath = Bun.which("chromium") ?? Bun.which("chromium-browser") ?? Bun.which("google-chrome");
const it = testWith("Chromium", executablePath !== null);
let browser;
afterAll(() => browser?.close());

/** Serves the commands, and opens the page as a new visitor. */
async function open(commands, { width = 1100, ...options } = {}) {
  const { chromium } = await import("playwright-core");
  browser ??= await chromium.launch({ executablePath, args: ["--disable-quic"] });
  let server = await serve({ commands, port: 0, ...options });
  const port = Number(server.url.port);
  const context = await browser.newContext({ viewport: { width, height: 700 } });
  const errors = [];
  context.on("weberror", (event) => errors.push(event.error()));
  const page = await context.newPage();
  await page.goto(server.link);
  const text = (selector) => page.textContent(selector);
  const shows = (selector, wanted) => until(async () => (await text(selector)).includes(wanted));
  return {
    page,
    text,
    shows,
    link: server.link,
    tab: (name) => page.getByRole("tab", { name }).click(),
    stop: () => server.stop(),
    restart: async () => (server = await serve({ commands, port, ...options })),
    async run() {
      await page.click("#run");
      await page.locator("#run:enabled").waitFor();
      return text("#output");
    },
    async [Symbol.asyncDispose]() {
      await Promise.all([context.close(), server.stop()]);
      expect(errors).toEqual([]);
    },
  };
}

it("the page builds and runs a command by keyboard, and shows text as text", async () => {
  await using visit = await open([DEMO, "seq"]);
  const { page, text, shows } = visit;
  await page.getByPlaceholder("One in each box").fill("<b>a b</b>");
  expect([await text("#usage"), await text("#cwd")]).toEqual([
    "Usage: demo [options] [words]",
    process.cwd(),
  ]);
  expect(await page.locator("main img").count()).toBe(0);
  await page.getByRole("searchbox").fill("header");
  await page.keyboard.press("Tab");
  await page.keyboard.type("one");
  for (const value of ["two", "three"]) {
    await page.getByLabel("Add a value for --header").press("Enter");
    await page.keyboard.type(value);
  }
  await page.getByLabel("Remove this value").first().press("Enter");
  await shows("#preview", "--header one --header three '<b>a b</b>'");
  await page.getByLabel("Standard input").fill("é");
  await page.keyboard.press("Control+Enter");
  await shows("#status", "Exit code 0 in");
  expect(await text("#output")).toBe("[--header][one][--header][three][<b>a b</b>]é");
  expect(await page.locator("main b").count()).toBe(0);

  await page.getByRole("tab", { name: "demo" }).press("ArrowRight");
  await shows("#preview", "seq");
  const background = async (colorScheme) => {
    await page.emulateMedia({ colorScheme });
    return page.evaluate("getComputedStyle(document.body).backgroundColor");
  };
  expect(await background("dark")).not.toBe(await background("light"));
});

it("each tab keeps its own run, and Stop ends it", async () => {
  await using visit = await open([DEMO, "seq"]);
  const { page, text, shows, tab, run } = visit;
  await page.fill("[name=script]", "echo $$; exec sleep 600");
  await page.click("#run");
  await shows("#output", "\n");
  const pid = await text("#output");
  await tab("seq");
  await page.fill("[name=_args]", "2");
  expect(await run()).toBe("1\n2\n");
  await tab("demo");
  expect([await text("#output"), await text("#status"), isRunning(Number(pid))]).toEqual([
    pid,
    "Running",
    true,
  ]);
  await page.click("#stop");
  await shows("#status", "Stopped");
  await until(() => !isRunning(Number(pid)));
});

it("a refusal is shown once, with the option that would lift it, and an optional value can be left out", async () => {
  await using visit = await open(["sort"], { policy: { capabilities: ["read"] } });
  const { page, text, shows, run } = visit;
  await page.fill("[name=output]", `${scratch()}/marker`);
  await run();
  expect((await text("main")).split('needs the "write" capability')).toHaveLength(2);
  expect([await page.innerText("#remedy code"), await text("#status")]).toEqual([
    "--cap read,write",
    "Not run",
  ]);

  await page.getByRole("button", { name: "Clear the form" }).click();
  await page.getByRole("checkbox", { name: "-c, --check" }).check();
  await page.fill("#stdin", "b\na\n");
  expect(await run()).toContain("disorder");
  expect([await text("#preview"), await page.isVisible("#remedy")]).toEqual(["sort --check", false]);
  await page.fill("[name=check]", "quiet");
  await shows("#preview", "sort --check=quiet");
});

it("the form outlives a reload and a restart, and each failure says what to do", async () => {
  await using visit = await open(["seq", DEMO]);
  const { page, text, shows, tab } = visit;
  await tab("demo");
  await page.fill("[name=_args]", "a");
  await page.getByLabel("Add a value for Operands").click();
  await page.keyboard.type("b");
  await page.check("[name=silent]");
  await page.getByRole("checkbox", { name: "--color" }).check();
  await page.fill("#stdin", "in");
  await shows("#preview", "--silent --color a b");
  await page.reload();
  await shows("#preview", "--silent --color a b");

  await visit.stop();
  await page.click("#run");
  await shows("#problem", "Start it again");
  const { link } = await visit.restart();
  await shows("#problem", "out of date");
  for (const [address, problem] of [
    [`${link.slice(0, -9)}…`, "cut short"],
    [link.split("#")[0], "no token"],
  ]) {
    await page.goto("about:blank");
    await page.goto(address);
    await shows("#problem", problem);
    expect(await text("#problem")).toContain("Open the whole link");
  }
  const other = await page.context().newPage();
  await other.goto(link);
  await other.press("#stdin", "Control+Enter");
  await until(async () => (await other.textContent("#output")) === "[--silent][--color][a][b]in");
});

it("after the server was lost, the preview is what runs", async () => {
  await using visit = await open(["echo", "seq"], { token: "fixed" });
  const { page, text, shows, tab, run } = visit;
  await page.fill("[name=_args]", "old");
  await shows("#preview", "echo old");
  await visit.stop();
  await page.fill("[name=_args]", "new");
  for (const name of ["seq", "echo"]) {
    await tab(name);
    await shows("#problem", "does not answer");
    expect(await text("#preview")).toBe("");
  }
  await visit.restart();
  expect([await run(), await text("#preview"), await text("#problem")]).toEqual(["new\n", "echo new", ""]);
});

it("a double click on a slow tab builds its form once", async () => {
  await using visit = await open(["echo", "seq"]);
  const { page, run } = visit;
  const held = [];
  await page.route("**/seq/form", (route) => void held.push(route));
  await page.getByRole("tab", { name: "seq" }).dblclick();
  await until(() => held.length > 0);
  await held[0].continue();
  await page.fill("[name=_args]", "1");
  expect([await run(), held.length]).toEqual(["1\n", 1]);
});

it("long output is shown whole, or as whole lines with a notice in view, and the download has it all", async () => {
  await using visit = await open(["seq"]);
  const { page, run } = visit;
  const numbers = (count) => Array.from({ length: count }, (_, index) => `${index + 1}\n`).join("");
  await page.fill("[name=_args]", "40000");
  expect(await run()).toBe(numbers(40_000));
  expect(await page.isVisible("#notice")).toBe(false);

  await page.fill("[name=_args]", "500000");
  const [head, tail] = (await run()).split("[output left out]");
  const all = numbers(500_000);
  expect([head.at(-1), all.startsWith(head), all.endsWith(`\n${tail}`)]).toEqual(["\n", true, true]);
  expect(Math.min(head.length, tail.length)).toBeGreaterThan(1000);
  expect((await page.locator("#notice").boundingBox()).y).toBeWithin(0, 600);
  const [download] = await Promise.all([page.waitForEvent("download"), page.click("#download")]);
  expect((await Bun.file(await download.path()).text()) === all).toBe(true);
});

it("colour codes become colours, and a progress line shows its last frame", async () => {
  await using visit = await open([DEMO]);
  const { page, run } = visit;
  const script = [
    String.raw`printf 'a\r\n\033]0;title\007\033[1;3'`,
    String.raw`printf '1mred\033[0m \033[38;5;31mplain\033[m\n10%%\r\033[K50%%'`,
    String.raw`printf '\r100%%\r'`,
    String.raw`printf '\nkept '`,
    String.raw`printf '\r1\r2' >&2`,
  ];
  await page.fill("[name=script]", script.join("; sleep 0.05; "));
  expect(await run()).toBe("a\nred plain\n100%\nkept 2");
  expect(await page.locator("#output .colour-1.bold").allTextContents()).toEqual(["red"]);
});

it("the filter puts the flag that is meant first, and says when there is none", async () => {
  await using visit = await open([["curl", "--help", "all"]]);
  const { page, text } = visit;
  for (const [query, first] of [
    ["max time", "-m, --max-time"],
    ["-H", "-H, --header"],
    ["h", "-h, --help"],
    ["--DATA", "-d, --data"],
    ["follow redirects", "-L, --location"],
  ]) {
    await page.fill("#filter", query);
    expect(await text(".flag code")).toBe(first);
  }
  await page.fill("#filter", "no such thing");
  expect(await text("#flags")).toBe("No flag matches “no such thing”.");
});

it("on a phone nothing overflows, and a run brings its result into view", async () => {
  await using visit = await open(["grep"], { width: 390 });
  const { page, shows } = visit;
  await page.fill("#stdin", "found");
  await page.fill("[name=_args]", "f");
  await page.press("[name=_args]", "Enter");
  await shows("#output", "found");
  for (const selector of ["#status", "#output span"]) {
    expect((await page.locator(selector).boundingBox()).y).toBeWithin(0, 600);
  }
  expect(await page.evaluate("document.documentElement.scrollWidth")).toBe(390);
});
