import { basename } from "node:path";

import type { Call } from "../call.js";
import { UNKNOWN } from "../decision.js";
import { type Catalogue, type Entry, named } from "../entry.js";
import { statOf } from "../paths.js";
import { checkCopies } from "./writers.js";

const client = (options: string, more?: Entry): Entry => ({
  needs: "network-out",
  options,
  operands: "text...",
  ...more,
});

/** Other schemes read local files or speak to local services. */
function checkUrl(call: Call, url: string): void {
  if (url.startsWith(UNKNOWN) || /^https?:\/\/|^[\w.\0-]+(:[\d\0]+)?([/?#]|$)/i.test(url)) return;
  call.unclear("value", url, "is not an http or https address");
}

/** A download is named after the last part of its address. */
function checkDownload(call: Call, url: string, folder: string): void {
  const name =
    /^(?:\w+:\/\/)?[^/?#]*(?:\/[^?#]*?([^/?#]*))?(?:[?#]|$)/.exec(url.slice(0, 4096))?.[1] || "index.html";
  if (/[%{[\\]/.test(name) || /[?{[]/.test(url)) {
    call.unclear("value", url, "gives no plain file name", "name the output file");
  }
  call.path("write", `${folder}/${name}`);
}

const curl = client(
  `s|silent S|show-error f|fail fail-with-body L|location I|head i|include v|verbose k|insecure N|no-buffer G|get
  g|globoff 4|ipv4 6|ipv6 #|progress-bar no-progress-meter compressed http1.1 http2 X|request= H|header= A|user-agent=
  e|referer= u|user= r|range= d|data= data-raw= data-binary= data-ascii= data-urlencode= json= F|form= form-string=
  b|cookie= w|write-out= url= m|max-time= connect-timeout= retry= retry-delay= max-redirs= max-filesize= limit-rate=
  x|proxy= noproxy= o|output= O|remote-name D|dump-header= c|cookie-jar= T|upload-file=read cacert=read V`,
  {
    check(call) {
      const values = (...names: string[]): string[] => names.flatMap((name) => call.values(name));
      const read = (file: string | undefined): unknown => file && file !== "-" && call.path("read", file);
      const urls = [...call.operands, ...values("url")];
      for (const url of urls) checkUrl(call, url);
      if (call.has("O")) for (const url of urls) checkDownload(call, url, ".");
      for (const value of values("d", "data-binary", "data-ascii", "json", "H", "w")) {
        read(/^@([^]*)/.exec(value)?.[1]);
      }
      for (const value of values("data-urlencode")) read(/^[^=@]*@([^]*)/.exec(value)?.[1]);
      for (const value of values("b")) if (!value.includes("=")) read(value);
      for (const value of values("F")) read(/^[^=]*=[@<]([^;]*)/.exec(value)?.[1]);
      for (const file of values("o", "D", "c")) if (file !== "-") call.path("write", file);

      const indirect = [
        ...values("o").filter((file) => /#\d/.test(file)),
        ...values("T").filter((file) => /[{[]/.test(file)),
        ...values("F").filter((field) => /^[^=]*=[@<].*[,"\s]|headers=/is.test(field)),
        ...values("w").filter((format) => /^@|%output/.test(format)),
        ...values("x").filter((proxy) => /\/\/[^/]*\/./.test(proxy)),
      ];
      if (indirect[0]) {
        call.unclear("value", indirect[0], "can name files in a way that the policy does not follow");
      }
    },
  },
);

const wget = client(
  `q|quiet v|verbose -nv|no-verbose -nc|no-clobber S|server-response c|continue spider t|tries= T|timeout= header=
  U|user-agent= no-check-certificate max-redirect= method= post-data= post-file=read body-data= O|output-document=
  o|output-file=write P|directory-prefix=`,
  {
    check(call) {
      for (const url of call.operands) checkUrl(call, url);
      for (const file of call.values("O")) if (file !== "-") call.path("write", file);
      const savesByName = !call.has("O") && !call.has("spider");
      if (savesByName) {
        for (const url of call.operands) checkDownload(call, url, call.values("P").at(-1) ?? ".");
      }
      // It would keep a file in the home folder.
      if (!call.grants("exec")) call.insert(1, "--no-hsts");
    },
  },
);

function checkSshSettings(call: Call): void {
  const plain = /^(BatchMode|ConnectTimeout|StrictHostKeyChecking|ServerAliveInterval|LogLevel)[= ][\w-]+$/i;
  const other = call.values("o").find((setting) => !plain.test(setting));
  if (other) call.unclear("value", other, "is an ssh setting that the policy does not understand");
}

const isRemote = (path: string): boolean => /^[\w.@-]+:/.test(path);

/** What comes from another host cannot be listed first, so only plainly named files may. */
function checkTransfer(call: Call, isRecursive: boolean): void {
  const destination = call.operands.at(-1) ?? "";
  const odd = call.operands.find(
    (path) => /^[^/]*:/.test(path) && (!isRemote(path) || /^[^:]*:\/\//.test(path)),
  );
  if (odd) call.unclear("value", odd, "is not a plain path or host:path");
  const sources = call.operands.length === 1 ? call.operands : call.operands.slice(0, -1);
  for (const source of sources) {
    if (isRemote(destination) || call.operands.length === 1) {
      if (!isRemote(source)) call.path("tree", source);
      continue;
    }
    const name =
      isRecursive && source.endsWith("/")
        ? "."
        : basename(isRemote(source) ? source.replace(/^[^:]*:+/, "") : source);
    const isInto =
      statOf(call.resolve(destination) ?? "")?.isDirectory() ?? (isRecursive || destination.endsWith("/"));
    const target = isInto ? `${destination}/${name}` : destination;
    call.path("write", destination);
    if (!isRemote(source)) checkCopies(call, [[source, target]], isRecursive);
    else if (isRecursive || !/^[\w.+-]+$/.test(name) || /\s/.test(source)) {
      call.unclear("value", source, "could bring files of any name");
    } else call.path("write", target);
  }
}

export const NETWORK: Catalogue = {
  curl,
  wget,
  ping: client("c= i= W= w= s= t= n q 4 6", { operands: "text", bsd: "w" }),
  dig: client("t= p= x= q= 4 6", {
    clusters: "none",
    check(call) {
      const file = call.operands.find((word) => /^\+[^=]*(file|key|ca)[^=]*=/.test(word));
      if (file) call.unclear("value", file, "names a file");
    },
  }),
  host: client("t= p= W= a v 4 6"),
  nslookup: client(""),
  ...named("nc netcat", {
    needs: "nothing",
    listedUnder: "network-out",
    options: "l!network-in k z v n u N w= q= p= 4 6",
    operands: "text text",
    check: (call) => call.has("l") || call.isVouched || call.need("network-out", call.argv[0]!),
  }),
  ssh: client("p= l= i=read o= q T n v 4 6", { optionsEndAt: 2, check: checkSshSettings }),
  scp: client("P= i=read o= q p C 4 6", {
    optionsEndAt: 1,
    check(call) {
      checkSshSettings(call);
      checkTransfer(call, false);
    },
  }),
  rsync: client(
    `a|archive r|recursive l|links p|perms t|times v|verbose q|quiet z|compress h|human-readable c|checksum u|update
    n|dry-run i|itemize-changes P progress stats exclude= include= port= timeout=`,
    { check: (call) => checkTransfer(call, call.has("a") || call.has("r")) },
  ),
};
