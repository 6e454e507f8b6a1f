import { h } from "../lib/dom.js";
import { showFailure, clearFailure } from "./toasts.js";

let fields = 0;

/** @type {(label: string, control: HTMLElement) => HTMLElement} */
export function field(label, control) {
  control.id ||= `field-${fields++}`;
  return h("div", { class: "field" }, h("label", { for: control.id }, label), control);
}

/** @type {(options: [value: string, label: string][], chosen?: string | null) => HTMLSelectElement} */
export function select(options, chosen) {
  return h(
    "select",
    {},
    options.map(([value, label]) => h("option", { value, selected: value === chosen }, label)),
  );
}

/**
 * A button that shows that it is at work, runs once at a time, and reports a failure.
 * @type {(label: string, work: () => Promise<unknown>, attributes?: import("../lib/dom.js").Attributes) => HTMLButtonElement}
 */
export function action(label, work, attributes) {
  const button = h("button", { type: "button", ...attributes }, label);
  button.addEventListener("click", async (event) => {
    event.preventDefault();
    if (button.ariaDisabled) return;
    // Unlike `disabled`, this keeps the focus.
    button.ariaDisabled = "true";
    clearFailure();
    await work().catch(showFailure);
    button.ariaDisabled = null;
  });
  return button;
}

/** @type {(label: string, onPick: (files: File[]) => unknown, multiple?: boolean) => HTMLElement} */
export function filePicker(label, onPick, multiple = false) {
  const input = h("input", { type: "file", class: "unseen", multiple });
  input.addEventListener("change", () => {
    const files = [...(input.files ?? [])];
    // Otherwise the same file could not be picked again.
    input.value = "";
    if (files.length) onPick(files);
  });
  return h("label", { class: "button" }, input, label);
}
