import type { Review } from "../entry.js";
import { homeFolder } from "../paths/home.js";
// Commands that no capability allows. This guards against accidents; confinement is the sandbox's job.
import { foldCase, isInside, realPath } from "../paths/resolve.js";

const SYSTEM_FOLDER =
  /^\/(bin|boot|dev|etc|home|lib\w*|media|mnt|opt|proc|root|run|sbin|srv|sys|tmp|usr(\/local)?(\/(bin|include|lib\w*|sbin|share))?|var(\/(lib|log))?|Applications|Library|System|Users|Volumes|private(\/(etc|tmp|var))?)$/i;

export function checkRemoval(review: Review): void {
  if (!review.has("r") && !review.has("f")) return;
  const home = realPath(homeFolder()) ?? "/";
  for (const operand of review.operands) {
    // `/*` is how a line's glob looks before it is expanded.
    const path = review.resolve(operand.replace(/(^|\/)\*$/, "$1."), false);
    if (
      operand !== "" &&
      path !== undefined &&
      (SYSTEM_FOLDER.test(path) || isInside(foldCase(home), foldCase(path)))
    ) {
      review.forbid(operand, "is a system or home folder, which rm may never remove");
    }
  }
}

export function checkMode(review: Review): void {
  const mode = review.operands[0] ?? "";
  const opensToAll = /^[+=]?0*[0-7]?777$|(^|,)(a|[ugo]{3})[+=](?=\w*r)(?=\w*w)(?=\w*x)/;
  if (review.has("R") && opensToAll.test(mode)) review.forbid(mode, "would open a whole tree to everyone");
}
