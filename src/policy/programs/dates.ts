import type { Review } from "../entry.js";

/** In GNU's dates, `TZ="..."` may name any file, which is then read as a time zone. */
export function checkDates(review: Review, dates: readonly string[]): void {
  for (const date of dates) {
    if (/TZ\s*=(?!"\w[\w/+:-]*")/.test(date) && review.isCodeKnown(date)) {
      review.needExec("value", date, "names a time zone by a path");
    }
  }
}
