// Verdicts only: nothing in this file is run.
import { describe, expect, test } from "bun:test";
import { homedir } from "node:os";

import { describePolicy } from "../../src/policy/describe.js";
import { definePolicy } from "../../src/policy/index.js";
import { EVERYTHING, tree } from "./tree.js";

const { root, verdict, policy } = tree({
  ".git/config": "",
  "vendor/lib/.git/HEAD": "",
  "plain/f": "",
  "trap/a.txt": "-> ../../outside/new",
});

/** Each key is a verdict, and its lines are separated by newlines or " ;; ". */
function table(title, config, verdicts) {
  describe(title, () => {
    for (const [expected, lines] of Object.entries(verdicts)) {
      for (const line of lines.trim().split(/\s*\n\s*| ;; /)) {
        test(`${line} is ${expected}`, () => expect(verdict(line, config)).toBe(expected));
      }
    }
  });
}

table(
  "under read",
  {},
  {
    allowed: `
    ls ;; ls -la sub ;; cat a.txt sub/inner missing ;; cat sub/../a.txt ;; cat BASE/root/a.txt ;; cat away/../root/a.txt
    cat /dev/null /dev/stdin ;; head -5 a.txt ;; head -n5 a.txt ;; head a.txt --lines=5 ;; cat -- -o ;; sort -rnk2 a.txt
    grep -rn /etc/passwd . ;; grep -e /etc -e -x a.txt ;; grep -3 x a.txt ;; rg -g *.py /x/ ;; uniq a.txt ;; uniq a.txt /dev/stdout
    sed -n 1,20p a.txt ;; sed -n /a/,/b/p ;; sed s/x/y/g ;; sed -e 1d -e $d a.txt ;; awk $3␣>␣5␣{print␣$1} ;; awk -F/ {print} x=/etc a.txt
    find . -name *.py -exec grep -l x {} + ;; find . ( -name a -o -path /x ) -print ;; timeout 5 nice -n 5 env LC_ALL=C sort a.txt
    tar tzf a.tgz ;; unzip -l a.zip ;; zcat a.gz ;; date +%s ;; ip addr show ;; ps aux ;; ps -ef ;; ps -eo pid,comm --sort=-pid ;; seq -5 5
    echo -o /etc/passwd ;; test -f a.txt ;; jq --arg a /etc .include a.json ;; ls --help ;; xxd -ps a.txt ;; diff sub plain
    env ;; printenv HOME ;; grep -R x sub ;; bash -n a.txt ;; node --version ;; go version ;; date -d TZ="Europe/Paris"␣now`,
    path: `
    cat /etc/passwd ;; cat ../outside/secret ;; cat leak ;; cat away/secret ;; cat dangling ;; cat loop ;; cat away/../outside/secret
    cat ../root-sibling/secret ;; cat missing/../leak ;; ls .. ;; grep -f leak a.txt ;; grep -ffleak/../../leak a.txt ;; grep --file=leak a.txt
    grep -e x leak ;; grep x a.txt -i leak ;; sed -e p leak ;; awk 1 leak ;; jq --rawfile a leak .
    find .. ;; find . -newer leak ;; find . -exec cat leak ; ;; timeout 5 cat leak ;; env -C .. ls ;; test -e /etc/passwd ;; xxd -ps leak
    tar tf leak ;; users leak ;; grep -R x . ;; bash -n leak ;; diff -r . plain ;; diff a.txt trap ;; cat /dev/fd/0/x ;; cat /proc/self/cwd/a.txt ;; rg --files ..`,
    capability: `
    sort -o x a.txt ;; sort -rox a.txt ;; sort a.txt --output=x ;; uniq a.txt x ;; xxd a.txt x ;; sed -i s/a/b/ a.txt ;; sed -ni p a.txt
    sort -o /dev/stdin ;; find . -delete ;; find . -exec rm {} + ;; find . -exec uniq {} + ;; find . -fprint x ;; rm a.txt ;; tar xf a.tar
    unzip a.zip ;; unzip a.zip -l ;; gzip a.txt
    curl http://localhost ;; nc -l 9 ;; mktemp -p . ;; env LD_PRELOAD=x ls ;; env -i ls ;; ps auxe ;; ps -ef x ;; ps -u e`,
    option: `
    sort --compress-program=sh ;; sort --outp=x ;; date -f a.txt ;; sort a.txt -o ;; find -L . ;; find . -execdir ls ; ;; ls -L ;; rg --pre sh x ;; rg -f=/etc/passwd
    wc --files0-from=a.txt ;; sed -f script ;; awk -f script ;; tree -Io x y ;; date -s now
    tar tf a.tar --to-command=sh ;; env -S ls ;; sha256sum -c a.txt ;; dmesg -C ;; ss -K ;; file -C`,
    value: `
    sed w␣x ;; sed s/a/b/e ;; sed -e p -e r␣/etc/passwd ;; awk BEGIN{system("id")} ;; awk {print>"x"} ;; date 01010000 ;; hostname new
    date -d TZ="/etc/passwd"␣now ;; find . -newermt TZ="../x"␣now ;; awk BEGIN{ENVIRON["TZ"]="/x";print␣strftime()} ;; grep -C x leak
    ip link set lo down ;; tar tf host:a.tar ;; strings @leak ;; jq include␣"x";.`,
    command: `
    python3 x.py ;; node --version x.js ;; bash -n +n a.txt ;; sh -c ls ;; ./ls ;; sub/ls ;; sudo ls ;; xargs ls ;; less a.txt
    timeout 5 python3 ;; find . -exec sh -c ls ; ;; find . -exec {} ; ;; find . -exec sed {} ; ;; find . -exec git log ; ;; constructor`,
  },
);

table(
  "under write",
  { capabilities: ["read", "write"] },
  {
    allowed: `
    mkdir -p x/y ;; touch x ;; cp a.txt x ;; cp -r plain x ;; mv a.txt sub ;; rm -rf plain ;; rm leak ;; ln -s ../a.txt sub/l ;; chmod +x a.txt
    chmod -x a.txt ;; sed -i.bak s/a/b/ a.txt ;; sort -o x a.txt ;; mktemp -d -p sub ;; mktemp x.XXXX ;; ln -s .env l ;; touch .gitignore ;; mv vendor x`,
    path: `
    touch dangling ;; touch ../x ;; cp leak x ;; cp a.txt away ;; cp a.txt trap ;; cp -t trap a.txt ;; cp -r . trap ;; mv a.txt .. ;; rm -r away/
    mkdir -p ../outside/x/../../root/y ;; ln -s /etc/passwd x ;; ln -s ../outside x ;; ln leak x ;; sed -i p leak ;; tee /dev/stdin
    touch .git/hooks/x ;; rm -r .git ;; rm -r vendor ;; mv plain .git ;; mv .git x ;; ln .git/config x ;; cp -r vendor/lib/. . ;; chmod -R u+x .
    sed -it p .gi ;; touch .GIT/x ;; touch .g‌it/x ;; mktemp ;; mktemp -p . ../x.XXX ;; ln -s sub/../a.txt x ;; mv sub/inner . ;; cp -P sub/inner x ;; tar xf a.tar -C ..`,
    option: "cp -L a.txt x",
    value: "sed -i../* p a.txt ;; tar x",
  },
);

table(
  "under network-out",
  { capabilities: ["read", "network-out"] },
  {
    allowed: `curl -sSL https://localhost/a ;; curl -d @a.txt localhost:80 ;; wget -qO- http://localhost ;; nc -z localhost 1
    ssh -p 2 localhost ls -o ;; scp a.txt localhost:x ;; rsync -av sub/ localhost:x ;; ping -c1 localhost ;; dig +short localhost`,
    path: `curl -d @leak localhost ;; curl --data-urlencode a@leak localhost ;; curl -F a=<leak localhost ;; curl -T leak localhost
    curl -H @leak localhost ;; curl -b leak localhost ;; wget -O- --post-file=leak localhost ;; scp leak localhost: ;; rsync -a .. localhost:`,
    capability:
      "curl -o x localhost ;; curl -O localhost/x ;; wget localhost ;; nc -l 1 ;; scp localhost:x .",
    value:
      "curl file:///etc/passwd ;; curl {file}:///x ;; curl -F a=@a.txt,leak localhost ;; ssh localhost -oProxyCommand=sh",
    option: "curl -K a.txt ;; curl --unix-socket x localhost ;; nc -e sh localhost 1 ;; rsync -e sh a b",
  },
);

table(
  "under read and exec",
  { capabilities: ["read", "exec"] },
  {
    allowed:
      "python3 x.py ;; ./tool ;; grep -R x . ;; sed e␣ls ;; env A=b ls ;; xargs ls ;; sudo ls ;; nvim --headless +q ;; less a.txt ;; top -bn1 ;; mktemp",
    path: "cat leak ;; cat --unknown leak ;; xargs cat leak",
    command: "vim a.txt ;; top",
    capability: "rm a.txt ;; sort --outp=x ;; sudo rm a.txt",
  },
);

for (const capabilities of [["read"], EVERYTHING]) {
  table(
    `with ${capabilities}, even when vouched for`,
    { capabilities, roots: ["/"], commands: { allow: ["*"] } },
    {
      destructive: `
      rm -rf / ;; rm -r -f // ;; rm / --recursive ;; rm --recur /usr/ ;; rm -f /etc ;; rm -rf /* ;; rm -rf /usr/lib/.. ;; rm -R ${homedir()}
      rm -rf --no-preserve-root / ;; /bin/rm -rf / ;; ./rm -rf / ;; RM -rf /USR ;; SUDO rm -rf / ;; sudo rm -rf / ;; timeout 1 env nice rm -rf /var ;; find . -exec rm -rf / ;
      xargs rm -rf / ;; mkfs /x ;; mkfs.ext4 /x ;; /sbin/mkfs.xfs /x ;; dd if=/dev/zero of=/dev/sdb ;; tee /dev/nvme9n1 ;; cp a.txt /dev/../dev/vdz
      chmod -R 777 sub ;; chmod a+rwx --recursive sub`,
    },
  );
}

table(
  "with every capability",
  { capabilities: EVERYTHING, roots: ["/"] },
  {
    allowed:
      "rm -rf plain ;; echo rm -rf / ;; grep mkfs a.txt ;; chmod 777 a.txt ;; dd if=a.txt of=/dev/null ;; cat /proc/self/environ",
  },
);

table(
  "with / as the root",
  { capabilities: ["read", "write"], roots: ["/"] },
  {
    allowed: "cat /etc/passwd /proc/cpuinfo /proc/self/status ;; ls /proc/1 ;; touch x ;; find / -name x",
    capability:
      "cat /proc/1/environ ;; cat /proc/self/../1/task/1/environ ;; mv /proc/1/environ x ;; grep -r x /proc ;; rg x /",
    path: `cp a.txt /usr/bin/ls ;; touch ${homedir()}/.gitconfig ;; tee ${homedir()}/.GITCONFIG ;; cat /proc/self/root/etc/passwd`,
  },
);

table(
  "a pure allowlist",
  { capabilities: [], commands: { allow: ["npm test", "git log", "git push", "sort", "sed -i", "./tool"] } },
  {
    allowed:
      "npm test ;; npm test -- --watch ;; git log -p ;; git -C sub push ;; sort a.txt ;; sed -i p a.txt ;; ./tool x ;; timeout 5 npm test ;; env NODE_ENV=test npm test",
    command: "npm install ;; npm testing ;; npm --prefix x test ;; ./npm test",
    capability:
      "env NODE_OPTIONS=x npm test ;; env NODE_ENV=../x npm test ;; ls ;; git log --output=x ;; sort -o x ;; git status",
    option: "git log --ext-diff ;; git -c a=b push",
    path: "sort leak ;; sed -i p leak",
  },
);

table(
  "deny rules",
  {
    capabilities: EVERYTHING,
    commands: { allow: ["git push"], deny: ["git push", "npm publish", "rm -rf", "curl -X POST", "id"] },
  },
  {
    command: `
    git push ;; git -C sub push ;; git -c a=b push ;; git --unknown x push ;; /usr/bin/git push ;; env A=b nice git push ;; sudo -u x git push
    GIT push ;; git PUSH ;; Env git push ;; xargs git push ;; find . -exec git push ; ;; npm --prefix x publish ;; rm -fr x ;; rm x --force -R ;; curl localhost --request=POST ;; ./id`,
    allowed:
      "git log push ;; git -C push log ;; npm run publish ;; rm -r x ;; curl -X GET localhost ;; echo id",
    option: "env -S git␣push",
  },
);

table(
  "flag rules",
  {
    capabilities: EVERYTHING,
    flags: {
      "*": { deny: ["config"] },
      sort: {
        deny: ["output"],
        denyCombinations: [["r", "unique"]],
        values: { k: "^[12]$", _args: "\\.txt$" },
      },
      ls: { allow: ["l", "all"] },
      wc: { allowCombinations: [["l", "_args"], ["c"]] },
      tool: { deny: ["o", "output", "name"] },
      "git log": { deny: ["patch"] },
      head: { values: { lines: "^\\d$" } },
    },
  },
  {
    allowed:
      "sort -r -k1 a.txt ;; ls -la ;; wc -l a.txt ;; wc --bytes ;; tool -x ;; tool -- -o ;; git show -p ;; head -5 ;; sort -t -o",
    option: `
    sort -o x ;; sort -rox ;; sort --output=x ;; sort --out x ;; sort -ur ;; sort --reverse a.txt --uniq ;; ls -lR ;; ls sub ;; wc -c a.txt
    tool -xo ;; tool --outp ;; tool -name x ;; tool -x -- -o ;; other --config=x ;; git log -u ;; timeout 1 sort -o x ;; sort --unknown -t -o`,
    value: "sort -k3 ;; sort -k1 --key=3 ;; sort sub/c.py ;; head -50",
  },
);

test("with exec a nested repository may be removed, and a root's own may not", () => {
  const config = { capabilities: ["read", "write", "exec"] };
  const lines = ["rm -r vendor", "cp -r vendor copy", `rm -r ${root}`, "rm -r .git", "cp -r vendor/lib/. ."];
  expect(lines.map((line) => verdict(line, config))).toEqual(["allowed", "allowed", "path", "path", "path"]);
});

test("a path to the program on PATH counts as its name", () => {
  expect(verdict(`${Bun.which("ls")} -l`)).toBe("allowed");
  expect(verdict(`${Bun.which("ls")} ..`)).toBe("path");
});

test("the working folder must lie inside a root, which by default is the current folder", () => {
  expect(policy().check(["ls"], { cwd: `${root}/away` }).code).toBe("path");
  expect(definePolicy().check(["ls"])).toEqual({ allowed: true });
  expect(definePolicy().check(["ls"], { cwd: root }).code).toBe("path");
});

test("a refusal names the word, the cause and the remedy", () => {
  expect(policy().check(["sort", "-o", "x"], { cwd: root })).toEqual({
    allowed: false,
    code: "capability",
    reason: '"x" would be written by "sort", which needs the "write" capability.',
    word: "x",
    remedy: { capability: "write" },
  });
});

test("a policy cannot be changed once it is made", () => {
  const config = { capabilities: ["read"], commands: { deny: ["id"] } };
  const made = policy(config);
  config.capabilities.push("exec");
  expect(() => made.config.capabilities.push("exec")).toThrow(TypeError);
  expect(() => made.config.commands.deny.pop()).toThrow(TypeError);
  expect(() => (made.config = config)).toThrow(TypeError);
  expect([["sh"], ["id"], ["ls"]].map((argv) => made.check(argv, { cwd: root }).allowed)).toEqual([
    false,
    false,
    true,
  ]);
});

test("a description lists only the programs that the deny rules leave", () => {
  const described = (deny) => describePolicy(policy({ commands: { deny } }));
  expect(described(["*"])).not.toContain("Programs");
  expect(described([" git  log", "rm -rf", "cat -n"])).toMatch(/^(?![^]*git log,)[^]* cat,[^]* git show,/);
});

test("a malformed argv is refused or rejected, and a huge one is judged", () => {
  expect(policy().check([]).code).toBe("command");
  expect(policy().check(["cat", "a\0b"]).code).toBe("value");
  expect(() => policy().check("ls")).toThrow(TypeError);
  const many = Array.from({ length: 200_000 }, (_, n) => `sub/${n}`);
  expect(policy().check(["cat", ...many, "leak"], { cwd: root }).word).toBe("leak");
  expect(policy().check(Array(1000).fill("nice"), { cwd: root }).code).toBe("limit");
});
