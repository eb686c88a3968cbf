// What the other layers use of our knowledge of git.
export { pointsBack, repositoriesAt, settingsIn, settingsOf } from "./repository.js";
