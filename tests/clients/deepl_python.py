"""DeepL's Python client, unchanged."""

import unittest
from datetime import UTC, datetime, timedelta
from typing import Any

import deepl
from support import ENGLISH, GERMAN, KEY, MEDICAL_KEY, URL, native

client = deepl.DeepLClient(KEY, server_url=URL)


def translate(text: str = ENGLISH, using: Any = client, **options: Any) -> str:
    return str(using.translate_text(text, **{"source_lang": "EN", "target_lang": "DE", **options}).text)


class DeepL(unittest.TestCase):
    def test_translates_like_the_native_api(self) -> None:
        results = client.translate_text([ENGLISH, " ", "12345"], target_lang="de")
        self.assertEqual([result.text for result in results], [native(ENGLISH), " ", "12345"])
        self.assertEqual([result.detected_source_lang for result in results], ["EN"] * 3)
        self.assertEqual([result.billed_characters for result in results], [len(ENGLISH), 1, 5])
        self.assertEqual(translate(GERMAN, source_lang=None, target_lang="EN-GB"), native(GERMAN, "en"))
        self.assertEqual(translate(target_lang="EN-US"), ENGLISH)

    def test_lists_languages(self) -> None:
        sources, targets = client.get_source_languages(), client.get_target_languages()
        self.assertEqual([(it.code, it.name) for it in sources], [("DE", "German"), ("EN", "English")])
        self.assertEqual([it.code for it in targets], ["DE", "EN-GB", "EN-US"])
        self.assertEqual([it.supports_formality for it in targets], [False] * 3)
        pairs = [(it.source_lang, it.target_lang) for it in client.get_glossary_languages()]
        self.assertEqual(pairs, [("de", "en"), ("en", "de")])

    def test_counts_usage_for_each_key(self) -> None:
        before = client.get_usage()
        translate(GERMAN, source_lang="DE", target_lang="EN-US")
        translate(using=deepl.DeepLClient(MEDICAL_KEY, server_url=URL))
        self.assertFalse(before.any_character_limit_reached)
        self.assertEqual(client.get_usage().character.count, before.character.count + len(GERMAN))

    def test_reaches_a_domain_by_key_or_url(self) -> None:
        medical = native(ENGLISH, domain="medical")
        self.assertNotEqual(medical, native(ENGLISH))
        self.assertEqual(translate(using=deepl.DeepLClient(MEDICAL_KEY, server_url=URL)), medical)
        for url in (f"{URL}/domains/medical/", f"{URL}/domains/medical"):
            self.assertEqual(translate(using=deepl.DeepLClient(KEY, server_url=url)), medical)

    def test_keeps_tags(self) -> None:
        page = '<p class="a">The <b>nurse</b> reads.</p><script>let the = 1</script>'
        self.assertEqual(translate(page, tag_handling="html"), native(page, format="html"))
        document = "<doc><p>The nurse reads.</p><keep>The doctor</keep></doc>"
        self.assertNotIn("The doctor", translate(document, tag_handling="xml"))
        kept = translate(document, tag_handling="xml", ignore_tags=["x", "keep"], outline_detection=True)
        self.assertIn("<keep>The doctor</keep>", kept)

    def test_honours_options(self) -> None:
        harmless: dict[str, Any] = {"formality": "prefer_more", "preserve_formatting": True, "context": ""}
        self.assertEqual(translate(**harmless), native(ENGLISH))
        best = client.translate_text(ENGLISH, target_lang="DE", model_type="prefer_quality_optimized")
        self.assertEqual((best.text, best.model_type_used), (native(ENGLISH, beam=4), "quality_optimized"))
        two = "The nurse reads. The child sleeps."
        self.assertEqual(translate(two, split_sentences=deepl.SplitSentences.ALL), native(two))
        self.assertNotEqual(translate(two, split_sentences=deepl.SplitSentences.OFF), native(two))

    def test_refuses_what_it_cannot_do_without_a_retry(self) -> None:
        refused: list[tuple[dict[str, Any], str]] = [
            ({"formality": "more"}, "formality"),
            ({"context": "A ward."}, "context"),
            ({"custom_instructions": ["Be brief."]}, "custom_instructions"),
            ({"style_rule": "plain"}, "style_id"),
            ({"customizations": deepl.TranslationCustomizations(style_rule="plain")}, "customizations.style_rule_id"),
            ({"customizations": deepl.TranslationCustomizations(on_no_match="skip")}, "on_no_match"),
            ({"target_lang": "JA"}, "en-ja"),
            ({"target_lang": "ZH-HANT"}, "Traditional"),
        ]
        for options, cause in refused:
            with self.assertRaisesRegex(deepl.DeepLException, f"Bad request.*{cause}"):
                translate(**options)
        with self.assertRaises(deepl.AuthorizationException):
            deepl.DeepLClient("wrong", server_url=URL).get_usage()

    def test_keeps_a_glossary(self) -> None:
        entries = {"nurse": "Pflegefachkraft", "side effect": 'unerwünschte "Wirkung", selten'}
        glossary = client.create_glossary("Station 3", "EN", "DE", entries)
        self.assertEqual((glossary.name, glossary.ready, glossary.entry_count), ("Station 3", True, 2))
        self.assertLess(abs(datetime.now(UTC) - glossary.creation_time), timedelta(hours=1))
        self.assertEqual(client.get_glossary_entries(glossary), entries)
        self.assertIn(glossary.glossary_id, [it.glossary_id for it in client.list_glossaries()])
        self.assertIn("Pflegefachkraft", translate(glossary=client.get_glossary(glossary.glossary_id)))
        customizations = deepl.TranslationCustomizations(glossary_ids=[glossary], on_no_match="fail")
        self.assertIn("Pflegefachkraft", translate(customizations=customizations))
        self.assertNotIn("Pflegefachkraft", translate())

        client.delete_glossary(glossary)
        with self.assertRaises(deepl.NotFoundException):
            client.get_glossary(glossary.glossary_id)
        with self.assertRaisesRegex(deepl.DeepLException, "Not found"):
            translate(glossary=glossary)

    def test_reads_a_glossary_from_csv(self) -> None:
        rows = 'ship,"Schiff, groß",en,de\r\nship,navire,en,fr\r\n'
        glossary = client.create_glossary_from_csv("Ships", "EN", "DE", rows)
        self.assertEqual(client.get_glossary_entries(glossary), {"ship": "Schiff, groß"})
        with self.assertRaisesRegex(deepl.DeepLException, "Bad request.*both"):
            client.create_glossary_from_csv("Ships", "EN", "DE", "ship,Schiff\nship,Boot")


if __name__ == "__main__":
    unittest.main()
