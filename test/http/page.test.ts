import { expect } from "bun:test";

import { serve } from "../../src/http/index.js";
import { isRunning, testWith, until } from "../support.js";
import { DEMO } from "./tool.js";

const executablePath = Bun.which("chromium") ?? Bun.which("chromium-browser") ?? Bun.which("google-chrome");

testWith("Chromium", executablePath !== null)(
  "the page builds, runs and stops a command, and shows text as text",
  async () => {
    const { chromium } = await import("playwright-core");
    await using server = await serve({
      commands: [DEMO, "seq"],
      port: 0,
      config: { flags: { demo: { denyCombinations: [["silent", "color"]] } } },
    });
    await using browser = await chromium.launch({ executablePath, args: ["--disable-quic"] });
    const page = await browser.newPage({ viewport: { width: 360, height: 700 } });
    const errors = [];
    page.on("pageerror", (error) => errors.push(error));
    const shows = (selector, text) => until(async () => (await page.textContent(selector)).includes(text));

    await page.goto(server.link);
    await page.getByPlaceholder("One in each box").fill("<b>a b</b>");
    await page.getByRole("searchbox").fill("header");
    expect(await page.locator(".flag:visible").count()).toBe(1);
    await page.keyboard.press("Tab");
    await page.keyboard.type("one");
    for (const key of ["Tab", "Enter"]) await page.keyboard.press(key);
    await page.keyboard.type("two");
    await shows("#preview", "'<b>a b</b>' --header one --header two");
    await page.getByLabel("Standard input").fill("é");
    await page.keyboard.press("Control+Enter");
    await shows("#status", "Exit code 0 in");
    expect(await page.textContent("#output")).toBe("[<b>a b</b>][--header][one][--header][two]é");
    expect(await page.locator("main b, main img").count()).toBe(0);
    expect(await page.evaluate("document.documentElement.scrollWidth")).toBe(360);

    await page.reload();
    await page.locator("[name=silent]").check();
    await page.locator("[name=color]").fill("x");
    await shows("#problem", "denyCombinations");

    await page.reload();
    await page.locator("[name=script]").fill("echo $$; exec sleep 600");
    await page.getByRole("button", { name: "Run" }).click();
    await shows("#output", "\n");
    const pid = Number(await page.textContent("#output"));
    await page.keyboard.press("Enter");
    await shows("#status", "Stopped");
    await until(() => !isRunning(pid));

    await page.getByRole("tab", { name: "demo" }).press("ArrowRight");
    await shows("#preview", "seq");
    const background = async (colorScheme) => (
      await page.emulateMedia({ colorScheme }),
      page.evaluate("getComputedStyle(document.body).backgroundColor")
    );
    expect(await background("dark")).not.toBe(await background("light"));

    await page.goto(server.url.href);
    await shows("#problem", "token");
    expect(errors).toEqual([]);
  },
  60_000,
);
