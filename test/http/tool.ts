import { scratch } from "../support.js";

const HELP = `Usage: demo [options] [words]

  -o, --output FILE     Where to write <img src=x onerror="document.title='owned'">
  -H, --header <line>   Add a header
  -s, --silent, --quiet Say less
      --color[=WHEN]    Use colour
      --script CODE     Run this`;

/** Prints its arguments and its input. With `--script` first, it runs that instead. */
export const DEMO = `${scratch({
  demo: `#!/bin/sh
case $1 in
  --help) cat <<'E'\n${HELP}\nE\n;;
  --script) eval "$2";;
  *) printf '[%s]' "$@"; cat;;
esac`,
})}/demo`;
