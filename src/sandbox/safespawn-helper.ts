// The entry point of the package's own processes. In a bundle, the host finds it by this file's name.
void (process.argv.at(-1) === "keeper" ? import("./walls/keeper.js") : import("./helper/main.js"));
