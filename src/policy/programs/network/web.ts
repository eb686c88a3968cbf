// curl and wget.
import type { Review } from "../../entry.js";
import { certainOperands, checkConnections, checkHost, checkProxyVariables, client } from "./reach.js";

const valuesOf = (review: Review, names: string): string[] =>
  names.split(" ").flatMap((name) => review.values(name));

function checkUrls(review: Review, urls: readonly string[]): void {
  // Other schemes read local files or speak to local services.
  const web = /^(\0|https?:\/\/|([\w.\0-]+|\[[\da-f:]+\])(:[\d\0]+)?([/?#]|$))/i;
  for (const url of urls) {
    if (!web.test(url)) review.needExec("value", url, "is not an http or https address");
  }
  checkProxyVariables(review);
  const remote = urls.filter((url) => !/^file:/i.test(url));
  const asksOnlyAboutItself = review.argv.length === 2 && /^(-V|--version|--help)$/.test(review.argv[1]!);
  if (!asksOnlyAboutItself) checkConnections(review, remote, 80);
}

/** A download is named after the last part of its address. */
function checkDownload(review: Review, url: string, folder: string): void {
  const name =
    url
      .replace(/^(\w+:\/\/)?[^/]*/, "")
      .split("/")
      .at(-1) || "index.html";
  // Programs differ on escapes, dots, and whether a query or a fragment is part of the name.
  if (/[%\\]|^\.\.?$/.test(name) || /[?#{[]/.test(url)) {
    review.needExec("value", url, "gives no plain file name", "name the output file");
  }
  review.path("write", `${folder}/${name}`);
}

const CURL_PROXIES = "proxy preproxy proxy1.0 socks4 socks4a socks5 socks5-hostname";
const CURL_PROXY_PORT = 1080;

/** The options that send a request somewhere other than its address says. */
function checkDetours(review: Review): void {
  for (const proxy of valuesOf(review, CURL_PROXIES)) {
    if (proxy === "") continue;
    // A proxy's own default port is not that of its scheme.
    checkHost(review, proxy.replace(/^http:\/\//i, ""), CURL_PROXY_PORT);
    if (/^(\w+:\/\/)?[^/]+\/[^/]/.test(proxy.replace("://", ":"))) {
      review.needExec("value", proxy, "can name a socket in the file system");
    }
  }
  const fields = (rule: string): string[] => rule.split(/:(?![^[]*\])/, 4);
  for (const [, port, addresses] of review.values("resolve").map(fields)) {
    for (const address of addresses?.split(",") ?? []) checkHost(review, `${address}:${port}`);
  }
  for (const [host, port, otherHost, otherPort] of review.values("connect-to").map(fields)) {
    checkHost(review, [otherHost || host, otherPort || port].filter(Boolean).join(":"));
  }
  for (const server of valuesOf(review, "doh-url dns-servers")) checkHost(review, server, 53);
}

function checkCurlFiles(review: Review): void {
  const reads = (names: string, pattern: RegExp): void => {
    for (const value of valuesOf(review, names)) {
      const file = pattern.exec(value)?.[1];
      if (file && file !== "-") review.path("read", file);
    }
  };
  reads("d data-binary data-ascii json H w", /^@(.*)/s);
  reads("data-urlencode", /^[^=@]*@(.*)/s);
  reads("b", /^([^=]*)$/);
  reads("F", /^[^=]*=[@<]([^;]*)/);
  for (const file of valuesOf(review, "o D c")) if (file !== "-") review.path("write", file);

  const indirect = { o: /#\d/, T: /[{[\\]/, F: /^[^=]*=[@<].*[,"\s]|headers=/is, w: /^@|%output/ };
  for (const [name, pattern] of Object.entries(indirect)) {
    const value = review.values(name).find((each) => pattern.test(each));
    if (value) review.needExec("value", value, "can name files in a way that the policy does not follow");
  }
}

export const curl = client(
  `s|silent S|show-error f|fail fail-with-body L|location I|head i|include|show-headers v|verbose k|insecure
  N|no-buffer G|get g|globoff 4|ipv4 6|ipv6 #|progress-bar no-progress-meter compressed http1.0 http1.1 http2 tlsv1.2
  tlsv1.3 path-as-is q|disable V X|request= H|header= A|user-agent= e|referer= u|user= oauth2-bearer= r|range= d|data=
  data-raw= data-binary= data-ascii= data-urlencode= json= F|form= form-string= b|cookie= w|write-out= url= m|max-time=
  connect-timeout= retry= retry-delay= retry-max-time= retry-connrefused retry-all-errors max-redirs= max-filesize=
  limit-rate= x|proxy= noproxy= o|output= O|remote-name D|dump-header= c|cookie-jar= T|upload-file=read cacert=read
  preproxy=!exec proxy1.0=!exec socks4=!exec socks4a=!exec socks5=!exec socks5-hostname=!exec resolve=!exec
  connect-to=!exec doh-url=!exec dns-servers=!exec`,
  (review) => {
    const urls = [...certainOperands(review), ...review.values("url")];
    checkUrls(review, urls);
    checkDetours(review);
    checkCurlFiles(review);
    if (review.has("O")) for (const url of urls) checkDownload(review, url, ".");
    // ~/.curlrc can add any option, and a password that would go to every host.
    if (!review.bounds.grants("exec")) review.start.insert(1, "-q");
  },
  { isLeftAsTyped: true },
);

/** GNU wget would send what is in ~/.netrc, obey ~/.wgetrc, and keep a file in the home folder. */
const WGET_GUARDS = ["--no-config", "--no-netrc", "--no-hsts"];

export const wget = client(
  `q|quiet v|verbose -nv|no-verbose -nc|no-clobber S|server-response c|continue spider t|tries= T|timeout= header=
  U|user-agent= no-check-certificate max-redirect= method= post-data= post-file=read body-data= O|output-document=
  o|output-file=write P|directory-prefix= V e|execute=!exec`,
  (review) => {
    const urls = certainOperands(review);
    checkUrls(review, urls);
    for (const setting of review.values("e")) {
      const proxy = /^\s*(?:https?|ftp)[_-]*proxy\s*=\s*(\S+)/i.exec(setting)?.[1];
      if (proxy) checkHost(review, proxy, 80);
    }
    for (const file of review.values("O")) if (file !== "-") review.path("write", file);
    if (!review.has("O") && !review.has("spider")) {
      for (const url of urls) checkDownload(review, url, review.values("P").at(-1) ?? ".");
    }
    if (review.bounds.grants("exec")) return;
    review.start.adjust(async (probe) => {
      // busybox's wget does none of that, and stops at an option that it does not know.
      const { exitCode } = await probe(["wget", ...WGET_GUARDS, "--version"], "/");
      if (exitCode === 0) review.start.insert(1, ...WGET_GUARDS);
    });
  },
);
