// Keys and failures, on a server that needs a key.

const assert = require("node:assert/strict");
const { MARKUP, amend, answerDialog, audit, button, download, field, link } = require("./browser.cjs");
const { pageTest, pick, shows, showsHeading, showsTranslation } = require("./browser.cjs");
const server = require("./server.cjs");

const { KEY, GERMAN } = process.env;
const ENGLISH = "The nurse opens the window.";

async function enterKey(page, key) {
  await field(page, "API key").fill(key);
  await page.keyboard.press("Enter");
}

async function open(page, address, key = KEY) {
  await page.goto(address);
  await enterKey(page, key);
}

/** Has the server seem to refuse requests to an address, until it is unrouted. */
function refuse(page, address, status, code) {
  const reply = { status, headers: { "Retry-After": "1" }, json: { code, detail: "as the test says" } };
  return page.route(address, (route) => route.fulfill(reply));
}

pageTest("it asks for a key, again if that is wrong, and keeps it for the tab", async (page) => {
  await page.goto("/#/domains");
  await answerDialog(page, "Cancel");
  await showsHeading(page, "This server needs a key");
  await button(page, "Try again").click();
  await enterKey(page, "not the key");
  await shows(page, "That key is wrong");
  await audit(page);
  await enterKey(page, KEY);
  await showsHeading(page, "Domains");

  await page.reload();
  await showsHeading(page, "Domains");
  const otherTab = await page.context().newPage();
  await otherTab.goto("/");
  await field(otherTab, "API key").waitFor();
});

pageTest("a key is remembered only if asked, and can be forgotten", async (page) => {
  await page.goto("/");
  await field(page, "Remember it on this device").check();
  await enterKey(page, KEY);
  await showsHeading(page, "Translate");
  const otherTab = await page.context().newPage();
  await otherTab.goto("/");
  await showsHeading(otherTab, "Translate");

  await button(otherTab, "Key").click();
  await answerDialog(otherTab, "Forget my key");
  await button(otherTab, "Key").waitFor({ state: "hidden" });
  assert.equal(await otherTab.evaluate(() => localStorage.length + sessionStorage.length), 0);
});

pageTest("a key that only translates can use a domain, and is told what it cannot do", async (page) => {
  await server.addGerman("narrow");
  const id = await server.train("narrow");
  await open(
    page,
    `/#/?source=en&target=de&domain=narrow&version=${id}`,
    (await server.newKey("translate", ["narrow"])).secret,
  );
  await field(page, "Text to translate").fill(ENGLISH);
  await showsTranslation(page, "adapted", await server.translate(ENGLISH, { version: id }));
  await server.activate(id);
  await field(page, "Domain").fill("narrow");
  await showsTranslation(page, "adapted", await server.translate(ENGLISH, { domain: "narrow" }));
  await field(page, "Domain").fill("other");
  await shows(page.getByRole("region", { name: "With other" }), "Your key does not allow this");
  await showsTranslation(page, "plain", await server.translate(ENGLISH));

  await link(page, "Domains").click();
  await showsHeading(page, "Your key does not allow this");
});

pageTest("a key for one domain manages it, and a deleted key is asked for without losing the work", async (page) => {
  await server.addGerman("own");
  await server.send("POST", "domains/general/corpora?lang=de", GERMAN);
  const key = await server.newKey("manage", ["own"]);
  await open(page, "/#/domains/own", key.secret);
  await shows(page, "Hidden from your key");
  assert.equal(await link(page, "general").count(), 0);
  assert.equal((await download(button(page, "Download leaflets.txt"))).bytes.toString(), GERMAN);

  await link(page, "Glossary").click();
  await button(page, "Add a term").click();
  await field(page, "Term").fill("nurse");
  await field(page, "Translation").fill("Schwester");
  await server.send("DELETE", `keys/${key.id}`);
  await button(page, "Save").click();
  await enterKey(page, KEY);
  await shows(page, "1 term saved");
  assert.deepEqual(await server.glossary("own"), { nurse: "Schwester" });
});

pageTest("it waits for a server that is starting or away, and goes on by itself", async (page) => {
  await open(page, "/#/domains");
  await showsHeading(page, "Domains");
  await refuse(page, "**/v1/models", 503, "not_ready");
  await link(page, "Translate").click();
  await showsHeading(page, "The server is getting ready");
  await audit(page);
  await page.unrouteAll();
  await showsHeading(page, "Translate");

  await page.context().setOffline(true);
  await field(page, "Text to translate").fill(ENGLISH);
  await shows(page, "The server does not answer");
  await page.context().setOffline(false);
  await showsTranslation(page, "plain", await server.translate(ENGLISH));
});

pageTest("newer text takes the place of a translation that is still on its way", async (page) => {
  await open(page, "/");
  await page.route("**/v1/translate", (route) => route.request().postDataJSON().text !== "Slow" && route.continue());
  await Promise.all([page.waitForRequest("**/v1/translate"), field(page, "Text to translate").fill("Slow")]);
  const [dropped] = await Promise.all([
    page.waitForEvent("requestfailed"),
    field(page, "Text to translate").fill(ENGLISH),
  ]);
  assert.equal(dropped.postDataJSON().text, "Slow");
  await showsTranslation(page, "plain", await server.translate(ENGLISH));
});

pageTest("a pane that waits neither holds up the other nor shows another domain's translation", async (page) => {
  await Promise.all(["quick", "slow"].map(server.addGerman));
  await open(page, "/#/?source=en&target=de&domain=quick");
  await field(page, "Text to translate").fill("Hello");
  await showsTranslation(page, "adapted", await server.translate("Hello"));
  await page.route("**/v1/translate", (route) => route.request().postDataJSON().domain || route.continue());
  await field(page, "Domain").selectOption("slow");
  await field(page, "Text to translate").fill(ENGLISH);
  await showsTranslation(page, "plain", await server.translate(ENGLISH));
  assert.equal(await page.locator(".adapted .output").textContent(), "");
});

pageTest("a job's page outlives a broken stream, and says why a job failed", async (page) => {
  await server.addGerman("broken");
  const job = await server.startEndlessJob("broken");
  await page.route("**/events", (route) => route.abort());
  await open(page, `/#/jobs/${job.id}`);
  await shows(page, "The server does not answer");
  await page.unrouteAll();
  await page.getByRole("img", { name: "Loss from" }).waitFor();
  assert.equal(await page.getByText("The server does not answer").count(), 0);
  await server.send("DELETE", `jobs/${job.id}`);
  await shows(page, "The job was cancelled.");

  const failed = { ...job, state: "failed", error: `the disk is full ${MARKUP}` };
  await page.route("**/events", (route) => route.fulfill({ body: `data: ${JSON.stringify(failed)}\n\n` }));
  await page.reload();
  await shows(page, `The disk is full ${MARKUP}.`);
  await audit(page);
});

pageTest("what cannot be saved or uploaded says why, and the work stays", async (page) => {
  await server.addGerman("refused");
  await server.putGlossary("refused", { nurse: "Schwester" });
  await open(page, "/#/domains/refused/glossary/en-de");
  await button(page, "Add a term").click();
  await field(page, "Term").first().fill("nurse");
  await field(page, "Translation").first().fill("Pfleger");
  await button(page, "Save").click();
  await shows(page.getByRole("alert"), "The glossary was not saved");
  await shows(page, "1 unsaved change");
  await audit(page);
  await button(page, "Dismiss").click();
  await button(page, "Discard changes").click();
  await shows(page, "1 term saved");
  assert.deepEqual(await server.glossary("refused"), { nurse: "Schwester" });

  await link(page, "refused").click();
  await page.route("**/corpora?*", (route) => route.fulfill({ status: 413, body: "<h1>Too large</h1>" }));
  await pick(field(page, "Choose files"), "large.txt", GERMAN);
  await shows(page.getByRole("log"), "A proxy answered with the status 413.");
});

pageTest("an address of something that is gone says so", async (page) => {
  await open(page, "/#/domains/nowhere");
  await showsHeading(page, "There is no such domain");
  for (const [address, title] of [
    ["jobs/job_0000000000000000", "There is no such job"],
    ["versions/ver_0000000000000000", "There is no such version"],
    [`%zz/${MARKUP}`, "There is no such page"],
  ]) {
    await page.goto(`/#/${address}`);
    await showsHeading(page, title);
  }

  await server.addGerman("orphan");
  const id = await server.train("orphan");
  await amend(page, `**/v1/versions/${id}`, (version) => (version.model_loaded = false));
  await page.goto(`/#/versions/${id}`);
  await shows(page, "The server no longer has this version's model");
});

pageTest("a replica's page translates, and sends the user to the primary for the rest", async (page) => {
  await refuse(page, "**/v1/domains*", 409, "not_primary");
  await open(page, "/");
  await field(page, "Text to translate").fill(ENGLISH);
  await showsTranslation(page, "plain", await server.translate(ENGLISH));
  await link(page, "Domains").click();
  await showsHeading(page, "This server only translates");
});
