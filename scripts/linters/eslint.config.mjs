import js from "@eslint/js";
import globals from "globals";

export default [
  { ignores: ["target/"] },
  js.configs.recommended,
  { files: ["src/**"], languageOptions: { globals: globals.browser } },
  { ignores: ["src/**"], languageOptions: { globals: globals.node } },
  // Parts of these tests run in the page.
  { files: ["tests/web/**"], languageOptions: { globals: globals.browser } },
];
