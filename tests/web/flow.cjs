// What a translator does with the page, on a server that needs no key.

const assert = require("node:assert/strict");
const { MARKUP, amend, answerDialog, audit, button, download, drop, dropFolder, field } = require("./browser.cjs");
const { link, pageTest, pick, shows, showsHeading, showsTranslation } = require("./browser.cjs");
const server = require("./server.cjs");

const { GERMAN } = process.env;
const ENGLISH = "The nurse opens the window.";

const boxes = (page) => page.locator(".scenario .box").allTextContents();
const marks = (within, side) => within.locator(`.${side} mark`).allTextContents();
const list = (page, name) => page.getByRole("list", { name });

pageTest("a new user goes from an empty server to a version's report", async (page) => {
  await page.goto("/");
  await link(page, "Create a domain").click();
  await shows(page, "There are no domains yet");
  await field(page, "Name").fill("medical");
  await field(page, "Pair").selectOption("English to German");
  await button(page, "Create the domain").click();
  await shows(page, "Upload text from this field in German");
  await audit(page);

  await drop(page.getByText("Drop files here"), { "leaflets.txt": GERMAN });
  // A key, unlike a click, still reaches a link that is drawn again meanwhile.
  await link(list(page, "Versions"), "Read the report").press("Enter");
  await showsHeading(page, "Version");
  const [version] = (await server.get("versions?domain=medical")).items;
  await shows(page, version.report.goals[0].verdict.reason);

  await link(page.getByRole("navigation", { name: "Main" }), "Domains").click();
  await shows(list(page, "Domains"), "English to German · 400 sentences");
  await audit(page);
});

pageTest("uploads say what was kept, fill the scenario's boxes, and say what to upload next", async (page) => {
  await page.goto("/#/domains/uploads?pair=en-de");
  await field(page, "Start a job after uploading").uncheck();
  const name = `${MARKUP}${"long".repeat(20)}.txt`;
  const messy = `${GERMAN}${GERMAN.split("\n")[0]}\n12345 67890 12345\n`;
  await drop(page.getByText("Drop files here"), { "empty.txt": "", [name]: messy });
  const log = page.getByRole("log");
  await shows(log, /empty\.txt .*empty/);
  await shows(log, `${name} Kept 400 sentences (German). Dropped 1 already in the domain, 1 mostly digits or symbols.`);
  await shows(page, "Upload text from this field in English");
  assert.deepEqual(await boxes(page), ["No text", "I400 sentences", "No text", "No text"]);
  await audit(page);
  assert.equal((await download(button(page, `Download ${name}`))).bytes.toString(), GERMAN);

  await dropFolder(page.getByText("Drop files here"));
  await shows(log, "If it is a folder, drop its files");
  await pick(field(page, "Choose files"), "copy.txt", messy);
  await shows(log, "copy.txt This text is here already");
  assert.deepEqual((await server.get("jobs?domain=uploads")).items, []);

  await link(page.locator(".scenario"), "general").press("Enter");
  await showsHeading(page, "general");
  await field(page, "Language of the text").selectOption("English");
  await pick(field(page, "Choose files"), "german.txt", GERMAN);
  await shows(log, "This is in another language");
  await pick(field(page, "Choose files"), "english.txt", ENGLISH);
  await shows(log, "Kept 1 sentence (English). Nothing dropped.");
  await page.goBack();
  await shows(page, "Scenario IO");
  assert.deepEqual(await boxes(page), ["No text", "I400 sentences", "O1 sentence", "No text"]);

  await button(page, `Delete ${name}`).click();
  await answerDialog(page, "Delete");
  await shows(page, "Upload text from this field in German: it shows");
  assert.deepEqual((await server.get("domains/uploads")).corpora, []);
  await server.send("DELETE", "domains/general");
});

pageTest("several files lead to one job after the last, even if that one is refused", async (page) => {
  const warnsOfClosing = () => page.evaluate(() => !dispatchEvent(new Event("beforeunload", { cancelable: true })));
  const lines = GERMAN.split("\n");
  const files = {
    "one.txt": lines.slice(0, 200).join("\n"),
    "two.txt": lines.slice(200).join("\n"),
    "junk.txt": "12345 678",
  };
  await page.goto("/#/domains/several?pair=en-de");
  const held = new Promise((resolve) => page.route(/name=two\.txt/, resolve));
  await drop(page.getByText("Drop files here"), files);
  const second = await held;
  assert.deepEqual((await server.get("jobs?domain=several")).items, []);
  assert.ok(await warnsOfClosing());

  await second.continue();
  await shows(page.getByRole("log"), "junk.txt No sentence was kept. It needs running text");
  await link(list(page, "Versions"), "Read the report").press("Enter");
  await shows(page, "from 400 sentences");
  assert.equal((await server.get("jobs?domain=several")).items.length, 1);
  assert.ok(!(await warnsOfClosing()));
});

pageTest("a new domain's pair goes with uploads only until the domain has it", async (page) => {
  await page.goto("/#/domains/first?pair=en-de");
  await field(page, "Start a job after uploading").uncheck();
  await pick(field(page, "Choose files"), "german.txt", GERMAN);
  await page.getByRole("region", { name: "English to German" }).waitFor();
  await server.setPairs("first", ["de-en"]);
  await pick(field(page, "Choose files"), "english.txt", ENGLISH);
  await shows(list(page, "Corpora"), "english.txt");
  assert.deepEqual(await server.pairsOf("first"), ["de-en"]);
});

pageTest("adding a pair keeps one that was added elsewhere meanwhile", async (page) => {
  await server.addGerman("meanwhile");
  await server.setPairs("meanwhile", []);
  await page.goto("/#/domains/meanwhile");
  await button(page, "Add a pair").click();
  await field(page, "Pair").selectOption("German to English");
  await server.setPairs("meanwhile", ["en-de"]);
  await answerDialog(page, "Add");
  await page.getByRole("region", { name: "German to English" }).waitFor();
  assert.deepEqual(await server.pairsOf("meanwhile"), ["de-en", "en-de"]);
});

pageTest("a domain can gain a pair, and be deleted", async (page) => {
  await server.addGerman("pairs");
  await page.goto("/#/domains/pairs");
  await button(page, "Add a pair").click();
  await answerDialog(page, "Add");
  await shows(page.getByRole("region", { name: "German to English" }), "Upload text from this field in English");

  await button(page, "Delete the domain").click();
  await answerDialog(page, "Delete");
  await showsHeading(page, "Domains");
  assert.ok((await server.get("domains")).items.every(({ name }) => name !== "pairs"));
});

pageTest("typing translates with the plain model and with the domain", async (page) => {
  await server.addGerman("typing");
  await server.activate(await server.train("typing"));
  const [plain, adapted] = [await server.translate(ENGLISH), await server.translate(ENGLISH, { domain: "typing" })];
  assert.notEqual(plain, adapted);

  await page.goto("/#/?source=de&target=en");
  await field(page, "Domain").selectOption("typing");
  await field(page, "Text to translate").pressSequentially(ENGLISH);
  await showsTranslation(page, "plain", plain);
  await showsTranslation(page, "adapted", adapted);
  await button(page.getByRole("region", { name: "With typing" }), "Copy").click();
  assert.equal(await page.evaluate(() => navigator.clipboard.readText()), adapted);
  assert.equal(new URL(page.url()).hash, "#/?source=en&target=de&domain=typing");

  await button(page, "Swap the languages").click();
  await shows(page, "No active version for this pair");
  await field(page, "To").selectOption("German");
  await showsTranslation(page, "adapted", adapted);
  await field(page, "From").selectOption("Detect the language");
  await shows(page, "Detected English");
  await field(page, "Text to translate").fill(GERMAN.split("\n")[0]);
  await shows(page.locator(".adapted"), "Already in this language");
});

pageTest("the words that differ are marked, and translations stay text", async (page) => {
  await server.addGerman("marks");
  const plain = `Der Doktor liest ${MARKUP} heute.\nEr geht.`;
  const adapted = `Der behandelnde Arzt liest ${MARKUP} heute.\nEr geht heim.`;
  await amend(page, "**/v1/translate", (reply, { domain }) => (reply.translations[0].text = domain ? adapted : plain));
  await page.goto("/#/?source=en&target=de&domain=marks");
  await field(page, "Text to translate").fill(MARKUP);
  await showsTranslation(page, "plain", plain);
  await showsTranslation(page, "adapted", adapted);
  assert.deepEqual(await marks(page, "plain"), ["Doktor"]);
  assert.deepEqual(await marks(page, "adapted"), ["behandelnde Arzt", "heim"]);
  await audit(page);
});

pageTest("a job shows its stage, loss and time left, and can be cancelled", async (page) => {
  await server.addGerman("jobs");
  const { id } = await server.startEndlessJob("jobs");
  await page.goto("/#/domains/jobs");
  const job = page.getByRole("region", { name: "Job", exact: true });
  await job.getByRole("img", { name: /^Loss from \d+\.\d\d to \d+\.\d\d$/ }).waitFor();
  await shows(job, /^About \d.* left$/);
  assert.equal(await job.locator("[aria-current=step]").textContent(), "Training");
  await audit(page);

  await button(page, "Cancel the job").click();
  await answerDialog(page, "Stop the job");
  await shows(list(page, "Jobs"), "Cancelled");
  await shows(job, "The job was cancelled.");
  assert.equal((await server.get(`jobs/${id}`)).state, "cancelled");

  await field(page, "Time to learn").selectOption("Up to 1 minute");
  await page.route("**/v1/jobs", (route) => {
    // A minute's work would only slow the test.
    const { budget_seconds, ...request } = route.request().postDataJSON();
    return route.continue({ postData: { ...request, budget_seconds: budget_seconds / 60 } });
  });
  await button(page, "Start a job").click();
  await shows(job, "The job has finished.");
  await link(job, "Read the report").waitFor();
  await shows(job, /^(Passed|Did not pass) the gate$/);
  assert.equal((await server.get("jobs?domain=jobs")).items[0].budget_seconds, 1);
});

pageTest("a report shows its scores, terms and changed sentences", async (page) => {
  await server.addGerman("reports");
  const id = await server.train("reports");
  await amend(page, `**/v1/versions/${id}`, ({ report }) => {
    const goal = { domain: "reports", pair: "en-de" };
    Object.assign(report.goals[0].before, { target_round_trip: 40, faults: 0.1 });
    Object.assign(report.goals[0].after, { target_round_trip: 52.54, faults: 0.25 });
    report.terms = [{ ...goal, term: MARKUP, instead_of: "Doktor" }];
    report.samples = [{ ...goal, source: MARKUP, before: `Der Doktor ${MARKUP}`, after: `Der Arzt ${MARKUP}` }];
  });
  await page.goto(`/#/versions/${id}`);
  await shows(page, `${MARKUP} instead of Doktor`);
  const row = (name) => page.getByRole("row", { name }).getByRole("cell").allTextContents();
  assert.deepEqual(await row("Sounds like the domain"), ["40.0", "52.5", "+12.5"]);
  assert.equal(await page.locator("td.bad").last().textContent(), "+15.0");
  assert.deepEqual([await marks(page, "plain"), await marks(page, "adapted")], [["Doktor"], ["Arzt"]]);
  await page.getByRole("img", { name: "Loss from" }).waitFor();
  await audit(page);
});

pageTest("a version can be tried, activated, rolled back, downloaded and deleted", async (page) => {
  await server.addGerman("versions");
  const id = await server.train("versions");
  await page.goto(`/#/versions/${id}`);
  await link(page, "Try it").click();
  await field(page, "Text to translate").fill(ENGLISH);
  await showsTranslation(page, "adapted", await server.translate(ENGLISH, { version: id }));
  await page.goBack();

  await button(page, "Activate").click();
  await button(page, "Roll back").waitFor();
  assert.deepEqual(await server.choiceOf("versions"), { active_version: id, pinned: true });
  // The focus has passed to the button that took its place.
  await page.keyboard.press("Enter");
  await button(page, "Activate").waitFor();
  await button(page, "Lift the pin").click();
  await button(page, "Lift the pin").waitFor({ state: "detached" });
  assert.deepEqual(await server.choiceOf("versions"), { active_version: null, pinned: false });

  const { name, bytes } = await download(button(page, "Download Bundle"));
  assert.deepEqual([name, bytes.toString("latin1", 0, 2)], [`${id}.bundle.zip`, "PK"]);

  await server.activate(id);
  await button(page, "Delete the version").click();
  await answerDialog(page, "Delete");
  await shows(page.getByRole("dialog"), "take the active version away from versions, English to German");
  await audit(page);
  await answerDialog(page, "Delete anyway");
  await showsHeading(page, "versions");
  assert.deepEqual((await server.get("versions?domain=versions")).items, []);
});

pageTest("rolling back leaves a version alone that was activated meanwhile", async (page) => {
  await server.addGerman("overtaken");
  const [shown, newer] = [await server.train("overtaken"), await server.train("overtaken")];
  await server.activate(shown);
  await page.goto(`/#/versions/${shown}`);
  await button(page, "Roll back").waitFor();
  await server.activate(newer);
  await button(page, "Roll back").click();
  await shows(page.getByRole("alert"), "nothing was rolled back");
  await shows(page, "Not active");
  assert.equal((await server.choiceOf("overtaken")).active_version, newer);
});

pageTest("a glossary's row that is added and removed again has no effect", async (page) => {
  await server.addGerman("undone");
  await server.putGlossary("undone", { nurse: "Pflegekraft", ward: "Station" });
  await page.goto("/#/domains/undone/glossary/en-de");
  for (const term of ["nurse", "ward"]) {
    await button(page, "Add a term").click();
    await field(page, "Term").first().fill(term);
    await page.getByRole("button", { name: "Remove" }).first().click();
  }
  await button(page, "Remove ward").click();
  await field(page, "Translation").fill("Schwester");
  await button(page, "Save").click();
  await shows(page, "1 term saved");
  assert.deepEqual(await server.glossary("undone"), { nurse: "Schwester" });
});

pageTest("a glossary can be edited, on top of what others have saved meanwhile", async (page) => {
  await server.addGerman("terms");
  await page.goto("/#/domains/terms");
  await link(page, "Glossary").click();
  await shows(page, "There are no terms yet");
  await pick(field(page, "Import a file"), "terms.csv", "nurse,Pflegekraft\nward,Station\n");
  await shows(page, "2 terms saved");

  await button(page, "Remove ward").click();
  await field(page, "Translation").fill("Schwester");
  await button(page, "Add a term").click();
  await field(page, "Term").first().fill(MARKUP);
  await field(page, "Translation").first().fill("<b>Bild</b>");
  await link(page, "terms").click();
  await link(page, "Glossary: 2 terms").click();
  await shows(page, "3 unsaved changes");
  await server.putGlossary("terms", { nurse: "Pflegekraft", ward: "Station", fever: "Fieber" });
  await button(page, "Save").click();
  await shows(page, "3 terms saved");
  assert.deepEqual(await server.glossary("terms"), { nurse: "Schwester", fever: "Fieber", [MARKUP]: "<b>Bild</b>" });
  await audit(page);

  await field(page, "Find a term").fill("fieb");
  assert.equal(await field(page, "Term").inputValue(), "fever");
  assert.match((await download(button(page, "Download as CSV"))).bytes.toString(), /^nurse,Schwester\r?$/m);
});

pageTest("the keyboard alone is enough", async (page) => {
  const tabTo = async (control) => {
    await control.waitFor();
    for (let presses = 0; !(await control.evaluate((it) => it.matches(":focus-visible"))); presses++) {
      assert.ok(presses < 60, "Tab never gets there");
      await page.keyboard.press("Tab");
    }
  };
  const press = (control) => tabTo(control).then(() => page.keyboard.press("Enter"));
  await page.goto("/");
  await showsHeading(page, "Translate");
  await page.keyboard.type("Hello");
  await showsTranslation(page, "plain", await server.translate("Hello"));

  await press(link(page, "Domains"));
  await tabTo(field(page, "Name"));
  await page.keyboard.type("keyboard\n");
  await showsHeading(page, "keyboard");
  assert.equal(await page.locator("h1:focus").count(), 1);
  await tabTo(field(page, "Start a job after uploading"));
  await page.keyboard.press("Space");
  const [chooser] = await Promise.all([page.waitForEvent("filechooser"), press(field(page, "Choose files"))]);
  await pick(chooser.element(), "one.txt", GERMAN.split("\n")[0]);

  await press(link(page, "Glossary"));
  await press(button(page, "Add a term"));
  await page.keyboard.type("nurse");
  await page.keyboard.press("Tab");
  await page.keyboard.type("Schwester\n");
  await shows(page, "1 term saved");

  await press(link(page, "keyboard"));
  await press(button(page, "Delete the domain"));
  await press(button(page.getByRole("dialog"), "Cancel"));
  await page.getByRole("dialog").waitFor({ state: "detached" });
  assert.equal(await page.locator(":focus").textContent(), "Delete the domain");
  assert.deepEqual(await server.glossary("keyboard"), { nurse: "Schwester" });
});
