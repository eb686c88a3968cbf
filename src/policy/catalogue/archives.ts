import type { Catalogue, Entry, Review } from "../entry.js";
import { tar } from "../programs/tar.js";
import { unzip } from "../programs/unzip.js";

/** gzip also tries the name with each of its suffixes. */
function checkCompressed(review: Review): void {
  for (const file of review.operands) {
    for (const suffix of ["", ".gz", ".z", "-z", ".Z", "-gz", "_z"]) {
      review.path("read", file.startsWith("/dev/") ? file : file + suffix);
    }
  }
}

const gzip = (decompresses: boolean): Entry => ({
  options:
    "c|stdout|to-stdout d|decompress l|list t|test k|keep f|force q|quiet v|verbose 1|fast 2 3 4 5 6 7 8 9|best",
  operands: "text...",
  check(review) {
    checkCompressed(review);
    if (review.has("c") || review.has("l") || review.has("t")) return;
    if (review.operands.length > 0) review.need("write", review.command.words[0]!);
    for (const file of review.operands) {
      const unpacked = file.replace(/\.gz$/, "").replace(/\.tgz$/, ".tar");
      const unpacks = decompresses || review.has("d");
      if (unpacks && unpacked === file && review.isCodeKnown(file)) {
        review.needExec("value", file, "does not end in .gz or .tgz");
      }
      for (const path of [file, unpacks ? unpacked : `${file}.gz`]) review.path("remove", path);
    }
  },
});

export const ARCHIVES: Catalogue = {
  tar,
  unzip,
  zcat: { options: "f|force l|list q|quiet", operands: "text...", check: checkCompressed },
  gzip: gzip(false),
  gunzip: gzip(true),
};
