import { basename } from "node:path";

import { UNKNOWN } from "../decision.js";
import { type Catalogue, type Entry, named, type Review } from "../entry.js";
import { statOf } from "../paths/resolve.js";
import { checkCopies } from "./writers.js";

const client = (options: string, more?: Entry): Entry => ({
  needs: "network-out",
  options,
  operands: "text...",
  ...more,
});

/** Other schemes read local files or speak to local services. */
function checkUrl(review: Review, url: string): void {
  if (url.startsWith(UNKNOWN) || /^https?:\/\/|^[\w.\0-]+(:[\d\0]+)?([/?#]|$)/i.test(url)) return;
  review.needExec("value", url, "is not an http or https address");
}

/** A download is named after the last part of its address. */
function checkDownload(review: Review, url: string, folder: string): void {
  const name =
    /^(?:\w+:\/\/)?[^/?#]*(?:\/[^?#]*?([^/?#]*))?(?:[?#]|$)/.exec(url.slice(0, 4096))?.[1] || "index.html";
  if (/[%{[\\]/.test(name) || /[?{[]/.test(url)) {
    review.needExec("value", url, "gives no plain file name", "name the output file");
  }
  review.path("write", `${folder}/${name}`);
}

const curl = client(
  `s|silent S|show-error f|fail fail-with-body L|location I|head i|include v|verbose k|insecure N|no-buffer G|get
  g|globoff 4|ipv4 6|ipv6 #|progress-bar no-progress-meter compressed http1.1 http2 X|request= H|header= A|user-agent=
  e|referer= u|user= r|range= d|data= data-raw= data-binary= data-ascii= data-urlencode= json= F|form= form-string=
  b|cookie= w|write-out= url= m|max-time= connect-timeout= retry= retry-delay= max-redirs= max-filesize= limit-rate=
  x|proxy= noproxy= o|output= O|remote-name D|dump-header= c|cookie-jar= T|upload-file=read cacert=read V`,
  {
    check(review) {
      const values = (...names: string[]): string[] => names.flatMap((name) => review.values(name));
      const read = (file: string | undefined): unknown => file && file !== "-" && review.path("read", file);
      const urls = [...review.operands, ...values("url")];
      for (const url of urls) checkUrl(review, url);
      if (review.has("O")) for (const url of urls) checkDownload(review, url, ".");
      for (const value of values("d", "data-binary", "data-ascii", "json", "H", "w")) {
        read(/^@([^]*)/.exec(value)?.[1]);
      }
      for (const value of values("data-urlencode")) read(/^[^=@]*@([^]*)/.exec(value)?.[1]);
      for (const value of values("b")) if (!value.includes("=")) read(value);
      for (const value of values("F")) read(/^[^=]*=[@<]([^;]*)/.exec(value)?.[1]);
      for (const file of values("o", "D", "c")) if (file !== "-") review.path("write", file);

      const indirect = [
        ...values("o").filter((file) => /#\d/.test(file)),
        ...values("T").filter((file) => /[{[]/.test(file)),
        ...values("F").filter((field) => /^[^=]*=[@<].*[,"\s]|headers=/is.test(field)),
        ...values("w").filter((format) => /^@|%output/.test(format)),
        ...values("x").filter((proxy) => /\/\/[^/]*\/./.test(proxy)),
      ];
      if (indirect[0]) {
        review.needExec("value", indirect[0], "can name files in a way that the policy does not follow");
      }
    },
  },
);

const wget = client(
  `q|quiet v|verbose -nv|no-verbose -nc|no-clobber S|server-response c|continue spider t|tries= T|timeout= header=
  U|user-agent= no-check-certificate max-redirect= method= post-data= post-file=read body-data= O|output-document=
  o|output-file=write P|directory-prefix=`,
  {
    check(review) {
      for (const url of review.operands) checkUrl(review, url);
      for (const file of review.values("O")) if (file !== "-") review.path("write", file);
      const savesByName = !review.has("O") && !review.has("spider");
      if (savesByName) {
        for (const url of review.operands) checkDownload(review, url, review.values("P").at(-1) ?? ".");
      }
      // It would keep a file in the home folder.
      if (!review.bounds.grants("exec")) review.start.insert(1, "--no-hsts");
    },
  },
);

function checkSshSettings(review: Review): void {
  const plain = /^(BatchMode|ConnectTimeout|StrictHostKeyChecking|ServerAliveInterval|LogLevel)[= ][\w-]+$/i;
  const other = review.values("o").find((setting) => !plain.test(setting));
  if (other) review.needExec("value", other, "is an ssh setting that the policy does not understand");
}

const isRemote = (path: string): boolean => /^[\w.@-]+:/.test(path);

/** What comes from another host cannot be listed first, so only plainly named files may. */
function checkTransfer(review: Review, isRecursive: boolean): void {
  const destination = review.operands.at(-1) ?? "";
  const odd = review.operands.find(
    (path) => /^[^/]*:/.test(path) && (!isRemote(path) || /^[^:]*:\/\//.test(path)),
  );
  if (odd) review.needExec("value", odd, "is not a plain path or host:path");
  const sources = review.operands.length === 1 ? review.operands : review.operands.slice(0, -1);
  for (const source of sources) {
    if (isRemote(destination) || review.operands.length === 1) {
      if (!isRemote(source)) review.path("tree", source);
      continue;
    }
    const name =
      isRecursive && source.endsWith("/")
        ? "."
        : basename(isRemote(source) ? source.replace(/^[^:]*:+/, "") : source);
    const isInto =
      statOf(review.resolve(destination) ?? "")?.isDirectory() ?? (isRecursive || destination.endsWith("/"));
    const target = isInto ? `${destination}/${name}` : destination;
    review.path("write", destination);
    if (!isRemote(source)) checkCopies(review, [[source, target]], isRecursive);
    else if (isRecursive || !/^[\w.+-]+$/.test(name) || /\s/.test(source)) {
      review.needExec("value", source, "could bring files of any name");
    } else review.path("write", target);
  }
}

export const NETWORK: Catalogue = {
  curl,
  wget,
  ping: client("c= i= W= w= s= t= n q 4 6", { operands: "text", bsd: "w" }),
  dig: client("t= p= x= q= 4 6", {
    clusters: "none",
    check(review) {
      const file = review.operands.find((word) => /^\+[^=]*(file|key|ca)[^=]*=/.test(word));
      if (file) review.needExec("value", file, "names a file");
    },
  }),
  host: client("t= p= W= a v 4 6"),
  nslookup: client(""),
  ...named("nc netcat", {
    needs: "nothing",
    listedUnder: "network-out",
    options: "l!network-in k z v n u N w= q= p= 4 6",
    operands: "text text",
    check: (review) => review.has("l") || review.isVouched || review.need("network-out", review.argv[0]!),
  }),
  ssh: client("p= l= i=read o= q T n v 4 6", { optionsEndAt: 2, check: checkSshSettings }),
  scp: client("P= i=read o= q p C 4 6", {
    optionsEndAt: 1,
    check(review) {
      checkSshSettings(review);
      checkTransfer(review, false);
    },
  }),
  rsync: client(
    `a|archive r|recursive l|links p|perms t|times v|verbose q|quiet z|compress h|human-readable c|checksum u|update
    n|dry-run i|itemize-changes P progress stats exclude= include= port= timeout=`,
    { check: (review) => checkTransfer(review, review.has("a") || review.has("r")) },
  ),
};
