// The implementations that users have: GNU's, GNU's reading its words as BSD's do, Alpine's, and macOS's awk and tar.
import { scratch, testWith, withEnv } from "../support.js";

const linksTo = (pairs) =>
  scratch(Object.fromEntries(pairs.map(([name, to]) => [name, `-> ${Bun.which(to)}`])));

const GNU =
  `cat cp cut date diff du grep head ln ls mkdir mktemp mv nl od paste rm sed sort stat tac tail tee touch uniq
  wc cmp comm join base64 fold expand md5sum sha256sum truncate chmod gzip`.split(/\s+/);

const FOLDERS = {
  gnu: { needs: [], make: () => scratch() },
  posix: {
    needs: [],
    make: () =>
      scratch(
        Object.fromEntries(
          GNU.map((name) => [name, `#!/bin/sh\nPOSIXLY_CORRECT=1 exec ${Bun.which(name)} "$@"`]),
        ),
      ),
  },
  busybox: {
    needs: ["busybox"],
    make() {
      const applets = Bun.spawnSync(["busybox", "--list"]).stdout.toString().trim().split("\n");
      return linksTo(applets.map((name) => [name, "busybox"]));
    },
  },
  bsd: {
    needs: ["bsdtar", "original-awk"],
    make: () =>
      linksTo([
        ["tar", "bsdtar"],
        ["awk", "original-awk"],
      ]),
  },
};

/** Each has a `test` whose body runs with its programs first on PATH, and tells which programs those are. */
export const TOOLSETS = Object.entries(FOLDERS).map(([name, { needs, make }]) => {
  const isPresent = needs.every((program) => Bun.which(program));
  const folder = isPresent ? make() : scratch();
  const declare = testWith(needs.join(" and "), isPresent);
  return {
    name,
    replaces: (program) => name === "gnu" || Bun.which(program, { PATH: folder }) !== null,
    test: (title, body) =>
      declare(`${name}: ${title}`, () => withEnv({ PATH: `${folder}:${process.env.PATH}` }, body)),
  };
});
