// The scripts that activate a Python environment, as each of their makers writes them today.
import { expect } from "bun:test";

import { createSession } from "../../src/line/index.js";
import { definePolicy } from "../../src/policy/index.js";
import { scratch, testWith } from "../support.js";

const MAKERS = {
  python3: ["python3", "-m", "venv", "--without-pip"],
  virtualenv: ["virtualenv", "--no-seed"],
  uv: ["uv", "venv", "--offline", "--no-cache", "--python", "python3"],
};

for (const [name, argv] of Object.entries(MAKERS)) {
  testWith(name)(`an environment from ${name} is activated and left`, async () => {
    const root = scratch({
      "test_it.py": "import sys, unittest\nclass T(unittest.TestCase):\n  def test(self): print(sys.prefix)",
    });
    expect(Bun.spawnSync([...argv, `${root}/my env`], { cwd: root }).exitCode).toBe(0);
    const policy = definePolicy({ capabilities: ["read", "write", "exec"], roots: [root] });
    await using session = createSession({ policy, cwd: root });
    const out = async (line) => (await session.run(line)).stdout;

    const before = await out("echo $PATH; command -v python3");
    expect(await out("source 'my env/bin/activate' && python -m unittest")).toBe(`${root}/my env\n`);
    expect(await out(". 'my env/bin/activate'; printenv VIRTUAL_ENV")).toBe(`${root}/my env\n`);
    expect(
      await out(
        "deactivate; echo $PATH; command -v python3; printenv VIRTUAL_ENV; type -t deactivate | grep function",
      ),
    ).toBe(before);
  });
}
