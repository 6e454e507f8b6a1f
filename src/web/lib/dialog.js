import { h } from "./dom.js";

let count = 0;

/**
 * Shows a modal form, and resolves to the `value` of the button that was pressed, or to "" for Cancel.
 * @type {(title: string, body: Child, ...buttons: Child[]) => Promise<string>}
 */
export function ask(title, body, ...buttons) {
  const id = `dialog-${count++}`;
  const dialog = h("dialog", { "aria-labelledby": id });
  const cancel = h("button", { type: "button", onclick: () => dialog.close() }, "Cancel");
  const form = h(
    "form",
    { method: "dialog" },
    h("h2", { id }, title),
    body,
    h("div", { class: "row end" }, cancel, buttons),
  );
  dialog.append(form);
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.addEventListener("close", () => {
      dialog.remove();
      resolve(dialog.returnValue);
    });
  });
}

/** @type {(title: string, body: Child, verb: string) => Promise<boolean>} For what cannot be undone. */
export async function confirmed(title, body, verb) {
  return Boolean(await ask(title, h("div", {}, body), h("button", { class: "primary danger", value: "yes" }, verb)));
}
