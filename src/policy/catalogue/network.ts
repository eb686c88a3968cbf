import { type Catalogue, named } from "../entry.js";
import { gh } from "../programs/network/gh/entry.js";
import { dig, host, nc, nslookup, ping } from "../programs/network/probes.js";
import { rsync, scp, ssh } from "../programs/network/remote.js";
import { curl, wget } from "../programs/network/web.js";

export const NETWORK: Catalogue = {
  curl,
  wget,
  gh,
  ping,
  dig,
  host,
  nslookup,
  ...named("nc netcat", nc),
  ssh,
  scp,
  rsync,
};
