// The helper's entry point. In a bundle, the host finds it by this file's name.
import "./helper.js";
