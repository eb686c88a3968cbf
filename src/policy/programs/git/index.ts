// What the other layers use of our knowledge of git.
export { pointsBack, repositoriesAbove, repositoriesAt, settingsOf } from "./repository/location.js";
export { settingsIn } from "./repository/settings.js";
