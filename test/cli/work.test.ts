// A whole piece of work, as an agent would type it, through an MCP client and in the sandbox.
import { expect } from "bun:test";
import { existsSync } from "node:fs";

import { git, scratch, testSandboxed, testWith } from "../support.js";
import { connect } from "./mcp-client.js";

const PROJECT = {
  ".gitignore": ".venv\n__pycache__\n",
  "README.md": "# Greeter\n",
  "greet.py": 'def greet(name):\n    return "Helo, " + name\n',
  "test_greet.py": `import unittest
from greet import greet

class Greeting(unittest.TestCase):
    def test_name(self):
        self.assertEqual(greet("Ada"), "Hello, Ada")
`,
};

const SERVER = `from http.server import BaseHTTPRequestHandler, HTTPServer
from greet import greet

class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.end_headers()
        self.wfile.write(greet(self.path[1:]).encode())

HTTPServer(("127.0.0.1", 8000), Handler).serve_forever()`;

const hasVenv = Bun.which("python3") && Bun.spawnSync(["python3", "-c", "import ensurepip"]).exitCode === 0;

(hasVenv ? testSandboxed : testWith("python3-venv", false))(
  "an agent explores, tests, edits, serves and commits, and no line is refused",
  async () => {
    const root = scratch(PROJECT);
    git(
      root,
      "init -q -b main",
      "config user.name T",
      "config user.email t@example.com",
      "add .",
      "commit -qm first",
    );
    await using mcp = await connect(["--root", root, "--cap", "read,write,exec", "--sandbox"]);
    const run = async (line) => {
      const { text, isError } = await mcp.run(line);
      expect({ line, text, isError }).toMatchObject({ isError: false });
      return text;
    };

    expect(await run("git log --format=%s | head -3 && ls && grep -rn 'def greet' --include='*.py' .")).toBe(
      "first\nREADME.md\ngreet.py\ntest_greet.py\n./greet.py:1:def greet(name):\n",
    );
    expect(await run("python3 -m venv .venv && source .venv/bin/activate && command -v python")).toBe(
      `${root}/.venv/bin/python\n`,
    );
    expect(await run("python -m unittest")).toMatch(/FAILED \(failures=1\)\n\[exit code 1\]$/);
    expect(await run("sed -i 's/Helo/Hello/' greet.py && time python -m unittest 2>&1 | tail -1")).toMatch(
      /^OK\n+real/,
    );

    await run(`cat > server.py <<'EOF'\n${SERVER}\nEOF`);
    await run("python -u server.py > /tmp/server.log 2>&1 &\npid=$!");
    expect(await run("until curl -sf localhost:8000/Ada; do sleep 0.1; done")).toBe("Hello, Ada");
    expect(await run("jobs; tail /tmp/server.log")).toMatch(
      /Running.*server\.py[^]*"GET \/Ada HTTP\/1\.1" 200/,
    );
    expect(await run("kill $pid; wait $pid; curl -s localhost:8000 || echo stopped")).toEndWith("stopped\n");

    expect(await run('deactivate; [[ -z "$VIRTUAL_ENV" ]] && git checkout -b fix && git add -A')).toContain(
      "new branch",
    );
    await run(`git commit -qm "$(cat <<'EOF'\nFix the greeting\n\nAnd serve it.\nEOF\n)"`);
    expect(git(root, "show --name-only --format=%s%d")).toBe(
      "Fix the greeting (HEAD -> fix)\n\ngreet.py\nserver.py\n",
    );
    expect([git(root, "status -s"), existsSync(`${root}/.venv/bin/activate`)]).toEqual(["", true]);
  },
);
