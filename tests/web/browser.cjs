// Chromium, and the checks that every test makes. Tests wait for what the page shows, and never for a time.

const assert = require("node:assert/strict");
const { readFile } = require("node:fs/promises");
const { after, test } = require("node:test");
const axe = require("axe-core");
const { chromium } = require("playwright-core");

const { CHROMIUM, SERVER_URL } = process.env;
const DESKTOP = { width: 1200, height: 900 };
const PHONE = { width: 320, height: 640 };
/** Only there so that a hang fails instead of lasting for ever. */
const TIMEOUT_MILLISECONDS = 120_000;

/** Whatever a user can write holds this somewhere. It would show as an element if it were ever taken for markup. */
const MARKUP = "<img id=injected src=x>";

const launched = chromium.launch({ executablePath: CHROMIUM, args: ["--no-proxy-server", "--disable-gpu"] });
after(async () => (await launched).close());

/** A test in a fresh browser profile. It fails if the page throws, breaks its policy, or asks another server. */
function pageTest(name, steps) {
  test(name, async () => {
    const settings = { baseURL: SERVER_URL, viewport: DESKTOP, permissions: ["clipboard-read", "clipboard-write"] };
    const context = await (await launched).newContext(settings);
    context.setDefaultTimeout(TIMEOUT_MILLISECONDS);
    const faults = watchForFaults(context);
    const page = await context.newPage();
    try {
      await steps(page);
    } catch (error) {
      console.error([...faults, await page.locator("body").ariaSnapshot()].join("\n"));
      throw error;
    } finally {
      await context.close();
    }
    assert.deepEqual(faults, []);
  });
}

function watchForFaults(context) {
  const faults = [];
  context.on("weberror", (event) => faults.push(event.error().stack));
  context.on("request", (request) => new URL(request.url()).origin !== SERVER_URL && faults.push(request.url()));
  context.on("console", (message) => {
    // The browser logs every reply that is an error, and the page expects some.
    if (message.type() === "error" && !message.text().startsWith("Failed to load resource"))
      faults.push(message.text());
  });
  return faults;
}

/** Checks what is on show now: with axe on a desktop and on a small phone in dark mode, and that it fits both. */
async function audit(page) {
  assert.equal(await page.locator("#injected").count(), 0);
  if (await page.evaluate(() => !window.axe)) await page.evaluate(axe.source);
  for (const [viewport, colorScheme] of [
    [PHONE, "dark"],
    [DESKTOP, "light"],
  ]) {
    await page.setViewportSize(viewport);
    await page.emulateMedia({ colorScheme });
    const { violations } = await page.evaluate(() => window.axe.run({ resultTypes: ["violations"], preload: false }));
    const found = violations.flatMap(({ id, nodes }) => nodes.map(({ html }) => `${id}: ${html}`));
    assert.deepEqual(found, [], colorScheme);
    assert.equal(
      await page.evaluate(() => document.documentElement.scrollWidth),
      viewport.width,
      "it scrolls sideways",
    );
  }
}

const button = (within, name) => within.getByRole("button", { name, exact: true });
const link = (within, name) => within.getByRole("link", { name, exact: true });
const field = (within, label) => within.getByLabel(label, { exact: true });
const shows = (within, text) => within.getByText(text).first().waitFor();
const showsHeading = (page, name) => page.getByRole("heading", { name, level: 1 }).waitFor();
const answerDialog = (page, name) => button(page.getByRole("dialog"), name).click();

/** Waits until one side of the comparison, "plain" or "adapted", holds exactly this translation. */
function showsTranslation(page, side, text) {
  const isShown = ([side, text]) => document.querySelector(`.${side} .output:not([aria-busy])`)?.textContent === text;
  return page.waitForFunction(isShown, [side, text]);
}

/** Drops `{name: text}` on a part of the page. */
async function drop(target, files) {
  const dataTransfer = await target.page().evaluateHandle((files) => {
    const transfer = new DataTransfer();
    for (const [name, text] of Object.entries(files)) transfer.items.add(new File([text], name));
    return transfer;
  }, files);
  await target.dispatchEvent("drop", { dataTransfer });
}

/** No script can make a folder's `File`, so the browser itself is told to drop one. */
async function dropFolder(target) {
  await target.scrollIntoViewIfNeeded();
  const { x, y } = await target.boundingBox();
  const devtools = await target.page().context().newCDPSession(target.page());
  const data = { items: [], files: [__dirname], dragOperationsMask: 1 };
  for (const type of ["dragEnter", "dragOver", "drop"])
    await devtools.send("Input.dispatchDragEvent", { type, x, y, data });
}

const pick = (input, name, text) => input.setInputFiles({ name, mimeType: "text/plain", buffer: Buffer.from(text) });

/** Clicks, and resolves to the file that the browser saves. */
async function download(control) {
  const [file] = await Promise.all([control.page().waitForEvent("download"), control.click()]);
  return { name: file.suggestedFilename(), bytes: await readFile(await file.path()) };
}

/** Lets `change` edit the server's replies at an address, to show what the tiny model's gibberish cannot. */
function amend(page, address, change) {
  return page.route(address, async (route) => {
    const json = await (await route.fetch()).json();
    await change(json, route.request().postDataJSON());
    await route.fulfill({ json });
  });
}

module.exports = {
  MARKUP,
  amend,
  answerDialog,
  audit,
  button,
  download,
  drop,
  dropFolder,
  field,
  link,
  pageTest,
  pick,
  shows,
  showsHeading,
  showsTranslation,
};
