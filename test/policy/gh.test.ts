// The real gh talks to a mock, through the socket that its settings name. Nothing reaches GitHub.
import { afterAll, describe, expect, test } from "bun:test";
import { readdirSync } from "node:fs";

import { safeRun } from "../../src/line/index.js";
import { definePolicy } from "../../src/policy/index.js";
import { gh } from "../../src/policy/programs/network/gh/entry.js";
import { git, rejection, scratch, testWith, withEnv } from "../support.js";
import { tree } from "./tree.js";

const ONLINE = { capabilities: ["read", "network-out"] };
const lines = (text) => text.trim().split(/\s*\n\s*| ;; /);
const { verdict } = tree();

describe("verdicts", () => {
  test.each(
    lines(`gh pr view 1 --json title -q .title ;; gh -R o/r pr diff 1 ;; gh pr -Ro/r ls ;; gh run list -w ci ;; gh status
    gh run view 1 --log-failed ;; gh auth status ;; gh search code x --owner o ;; gh api repos/{owner}/{repo} --paginate
    gh api -X get search/issues -f q=x ;; gh api x -H Accept:␣a/b ;; gh api x --jq .env ;; gh api x --jq .a=="env"
    gh api graphql -f query={a} ;; gh api graphql -F n=1 -f query=query($n:Int={a:1}){mutation}fragment␣f␣on␣T{a}
    gh api graphql -f query={a(s:"}mutation{")}#mutation`),
  )("%s only reads", (line) => {
    expect([verdict(line), verdict(line, ONLINE)]).toEqual(["capability", "allowed"]);
  });

  test.each(
    lines(`gh pr merge 1 ;; gh pr create ;; gh pr checkout 1 ;; gh run download 1 ;; gh pr -R view merge 1 ;; gh co 1
    gh extension list ;; gh alias list ;; gh help co ;; gh browse ;; gh pr view -w ;; gh pr view -cw ;; gh repo view --web
    gh auth token ;; gh auth status -t ;; gh auth status --show-token ;; gh config get oauth_token ;; gh api x --verbose
    gh api x -X DELETE ;; gh api x -X=PUT ;; gh api x -X GET --method=POST ;; gh api x -f a=b ;; gh api x -iFa=b
    gh api x --input a.txt ;; gh api x -H X-HTTP-Method-Override:DELETE ;; gh api http://api.github.com/user
    gh api x -q env ;; gh api x -q=$ENV.A ;; gh pr list --jq "\\(env)" ;; gh api x --jq import␣"a"␣as␣a;.
    gh api graphql -f query=mutation{a} ;; gh api graphql -f=query=mutation{a} ;; gh api /graphql -f query={a}mutation{b}
    gh api graphql -f query={a} -F query=subscription{a} ;; gh api graphql -f query={a(s:"""\\"""{""")}mutation{b}
    gh api graphql -f query=#{\rmutation{a} ;; gh api graphql -F query=@a.txt ;; gh api graphql -F query={a(s:"{branch}")}
    gh api graphql -X DELETE ;; gh api graphql/../x -f query={a}`),
  )("%s needs exec", (line) => {
    expect(verdict(line, ONLINE)).not.toBe("allowed");
    expect(verdict(line, { capabilities: [...ONLINE.capabilities, "exec"] })).toBe("allowed");
  });

  const under = (line, ...hosts) =>
    withEnv({ GH_CONFIG_DIR: scratch(), GH_HOST: undefined }, () => verdict(line, { ...ONLINE, hosts }));

  test.each(
    lines(`gh pr list -R HOST/o/r ;; gh pr list -R=HOST/o/r ;; gh --repo https://HOST/o/r pr list ;; gh repo view HOST/o/r
    gh issue list -R git@HOST:o/r ;; gh pr view https://HOST/o/r/pull/1 ;; gh api https://HOST/x ;; gh auth status -h HOST
    gh api x --hostname HOST`),
  )("%s names a host", async (line) => {
    expect(await under(line.replace("HOST", "github.com"), "api.github.com")).toBe("allowed");
    expect(await under(line.replace("HOST", "bad.test"), "api.github.com")).toBe("capability");
  });

  test("exec is enough for a form that reads, as it is for one that writes", () => {
    const policy = definePolicy({ capabilities: ["exec"] });
    for (const line of ["gh pr view", "gh api x", "gh pr create"]) {
      expect(policy.check(line.split(" "))).toEqual({ allowed: true });
    }
  });

  test("with no host named, it is GitHub", async () => {
    expect(await under("gh pr view feature/a/b", "api.github.com")).toBe("allowed");
    expect(await under("gh pr view feature/a/b", "other.test")).toBe("capability");
  });

  test("settings that commands may change are not trusted", async () => {
    const { root, verdict } = tree();
    const config = { capabilities: [...ONLINE.capabilities, "write"] };
    expect(await withEnv({ GH_CONFIG_DIR: `${root}/gh` }, () => verdict("gh status", config))).toBe("path");
  });
});

const requests = [];
const unix = `${scratch()}/socket`;
const mock = Bun.serve({
  unix,
  async fetch(request) {
    const { method, headers } = request;
    requests.push({
      method,
      host: headers.get("host"),
      token: headers.get("authorization"),
      body: await request.text(),
    });
    const pullRequest = { number: 1, title: "A title" };
    return Response.json({ login: "me", data: { viewer: { login: "me" }, repository: { pullRequest } } });
  },
});
afterAll(() => mock.stop());

const STORED = "gho_storedtoken";
const login = (host) =>
  `${host}:\n  user: me\n  oauth_token: ${STORED}\n  users: { me: { oauth_token: ${STORED} } }\n`;

/** Runs a line in a clone of `remote`. Any pager, editor or browser would leave a file there. */
async function run(line, { variables, config, logins = "", remote = "github.com" } = {}) {
  const cwd = scratch();
  git(cwd, "init -q", `remote add origin https://${remote}/o/r`);
  const programs = ["pager", "editor", "browser"].map((name) => `${name}: touch ${cwd}/${name}\n`).join("");
  const settings = `version: 1\nhttp_unix_socket: ${unix}\n${programs}`;
  const GH_CONFIG_DIR = scratch({ "config.yml": settings, "hosts.yml": logins });
  const policy = definePolicy({ ...ONLINE, roots: [cwd], ...config });
  const none = { GH_TOKEN: undefined, GITHUB_TOKEN: undefined, GH_HOST: undefined };
  requests.length = 0;
  const result = await withEnv({ ...none, HOME: scratch(), GH_CONFIG_DIR, ...variables }, () =>
    safeRun(line, { policy, cwd }),
  );
  expect(readdirSync(cwd)).toEqual([".git"]);
  return result.stdout + result.stderr;
}

const it = testWith("gh");

it("gh finds a stored login and the repository, and starts no pager", async () => {
  const options = {
    logins: login("github.com"),
    variables: { GH_FORCE_TTY: "1" },
    config: { env: ["GH_FORCE_TTY"] },
  };
  expect(await run("gh pr view 1 --json title -q .title", options)).toContain("A title");
  expect(requests).toMatchObject([{ host: "api.github.com", token: `token ${STORED}` }]);
  const status = await run("gh auth status", options);
  expect(status).toContain("Logged in");
  expect(status).not.toContain(STORED);
});

it("a token in the host's environment reaches gh and nothing else", async () => {
  const variables = { GH_TOKEN: "ghp_fromhost" };
  expect(await run('gh api user -q .login; echo "[$GH_TOKEN]"; jq -n env.GH_TOKEN', { variables })).toBe(
    "me\n[]\nnull\n",
  );
  expect(requests).toMatchObject([{ method: "GET", token: "token ghp_fromhost" }]);
  await rejection(run('gh api user -q "$(echo env)"', { variables }));

  const config = { capabilities: ["network-out", "exec"] };
  const line = "gh api user -q env; gh auth token; gh alias set --shell show env; gh show";
  const output = await run(line, { variables, config, logins: login("github.com") });
  expect(output).toContain("PATH");
  expect(output).not.toContain("ghp_fromhost");
  await run("GH_TOKEN=chosen gh api user", { variables, config });
  expect(requests).toMatchObject([{ token: "token chosen" }]);
});

it("an enterprise token goes only to its own host", async () => {
  const variables = { GH_HOST: "git.corp.test", GH_ENTERPRISE_TOKEN: "corp", GH_TOKEN: "public" };
  await run("gh api user; gh api user --hostname bad.test; gh api https://bad.test/user", { variables });
  expect(requests.filter(({ token }) => token).map(({ host }) => host)).toEqual(["git.corp.test"]);
});

it("a remote cannot lead gh to a host that is not listed", async () => {
  const options = {
    logins: login("git.corp.test") + login("github.com"),
    config: { hosts: ["git.corp.test"] },
  };
  await run("gh pr view 1 --json title", options);
  expect(requests).toEqual([]);
  expect(await run("gh pr view 1 --json title", { ...options, remote: "git.corp.test" })).toContain(
    "A title",
  );
});

it("each option that this gh knows takes a value exactly where the catalogue says", async () => {
  const forms = Object.entries(gh.subcommands).flatMap(([name, entry]) =>
    Object.entries(entry.subcommands ?? { "": entry }).map(([action, { options = "" }]) => [
      `${name} ${action}`,
      options,
    ]),
  );
  const help = await run(forms.map(([words]) => `echo @@; gh ${words} --help`).join(";"), {
    config: { capabilities: [...ONLINE.capabilities, "exec"] },
  });
  let compared = 0;
  for (const [index, text] of help.split("@@").slice(1).entries()) {
    for (const [, letter, name, value] of text.matchAll(/^ +(?:-(\w), )?--([\w-]+)( \S+)? {2}/gm)) {
      const names = (item) => item.replace("=", "").split("|");
      for (const item of forms[index][1]
        .split(/\s+/)
        .filter((item) => names(item).some((each) => each === letter || each === name))) {
        expect([forms[index][0], names(item).at(-1), item.endsWith("=")]).toEqual([
          forms[index][0],
          name,
          !!value,
        ]);
        compared++;
      }
    }
  }
  expect(compared).toBeGreaterThan(200);
});
