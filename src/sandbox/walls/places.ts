// Where the walls keep their own files. They are mounted in the ground's namespace alone, so the host never sees them.

/** Every Linux has this folder, and no sandbox needs the host's. */
export const GROUND = "/dev/pts";
/** Holds a folder for each of the plan's scratch places, under one bound. */
export const SCRATCH = `${GROUND}/scratch`;
/** Holds the covers of hidden files, and git's settings. */
export const SHELF = `${GROUND}/shelf`;
/** Where a sandbox sees the shelf, read-only. */
export const SHELF_INSIDE = "/dev/safespawn";
