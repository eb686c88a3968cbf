// What the other layers use of our knowledge of git.
export { pointsBack, repositoriesAbove, repositoriesAt, settingsOf } from "./repository/location.js";
export { INCLUDE, NAMES_A_FILE, settingsIn } from "./repository/settings.js";
