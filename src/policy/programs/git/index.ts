// What the other layers use of our knowledge of git.
export { pointsBack, repositoriesAbove, repositoriesAt, settingsOf } from "./repository.js";
export { settingsIn } from "./settings.js";
