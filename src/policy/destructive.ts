// Commands that no capability allows. This guards against accidents; confinement is the sandbox's job.
import type { Call } from "./call.js";
import { homeFolder } from "./guarded.js";
import { isInside, realPath } from "./paths.js";

const SYSTEM_FOLDER =
  /^\/(bin|boot|dev|etc|home|lib\w*|media|mnt|opt|proc|root|run|sbin|srv|sys|tmp|usr(\/local)?(\/(bin|include|lib\w*|sbin|share))?|var(\/(lib|log))?|Applications|Library|System|Users|Volumes|private(\/(etc|tmp|var))?)$/;

export const DISK_DEVICE =
  /^\/dev\/((s|h|v|xv)d[a-z]|(nvme|mmcblk|md|dm-|loop|nbd|r?disk)\d|(mapper|disk|md)\/|root$)/;

export const FORMATTER = /^(mkfs|mke2fs$|mkdosfs$|mkswap$|newfs)/;

export function checkRemoval(call: Call): void {
  if (!call.has("r") && !call.has("f")) return;
  const home = realPath(homeFolder()) ?? "/";
  for (const operand of call.operands) {
    // `/*` is how a line's glob looks before it is expanded.
    const path = call.resolve(operand.replace(/(^|\/)\*$/, "$1."), false);
    if (operand !== "" && path !== undefined && (SYSTEM_FOLDER.test(path) || isInside(home, path))) {
      call.forbid(operand, "is a system or home folder, which rm may never remove");
    }
  }
}

export function checkMode(call: Call): void {
  const mode = call.operands[0] ?? "";
  const opensToAll = /^[+=]?0*[0-7]?777$|(^|,)(a|[ugo]{3})[+=](?=\w*r)(?=\w*w)(?=\w*x)/;
  if (call.has("R") && opensToAll.test(mode)) call.forbid(mode, "would open a whole tree to everyone");
}
