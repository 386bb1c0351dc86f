import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from langchain_core.retrievers import BaseRetriever

from h2o_pipeline.errors import ModelError, SettingError
from h2o_pipeline.library.ingest.indexer import DEFAULT_EMBEDDER, MULTILINGUAL_EMBEDDER
from h2o_pipeline.library.search.titles import named_in
from h2o_pipeline.library.storage import keywords
from tests.library.helpers import found, open_library, sections, write_pdf

TEXTS = {
    "pets.txt": "The kitten dozed on the sofa all afternoon.",
    "engine.txt": "Mechanics were repairing the turbines of the aircraft.",
    "zh.txt": "故宫位于北京市中心，是明清两代的皇家宫殿。",
    "ja.txt": "東京タワーは港区にある電波塔です。",
    "de.txt": "Die Straße zum Café ist gesperrt.",
    "hi.txt": "किताब मेज़ पर है",
    "zanzibar-trip.txt": "We left at dawn and came home late.",
}


@pytest.fixture(scope="module")
def shelf(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shelf")
    with open_library(folder / "home", reranker="auto") as library:
        shelf = library.collection()
        for name, text in TEXTS.items():
            shelf.add_text(text, name)
        for number in range(20):
            shelf.add_text(f"Invoice INV-2024-{number:04}. The total due is {700 + number} euros.", f"bill{number}.txt")
        shelf.add(write_pdf(folder / "guide.pdf", ["Welcome to this short guide.", "Descale the kettle with vinegar."]))
        library.collection("other", create=True).add_text("A cat is asleep, and so is the walrus.")
        yield shelf


def test_meaning_is_found_without_a_shared_word(shelf):
    assert shelf.search("sleeping cat")[0].document == "pets.txt"
    assert found(shelf, "sleeping cat") == []


@pytest.mark.parametrize(
    ("query", "name"),
    [
        ("repaired turbine", "engine.txt"),
        ("皇家宫殿在哪里？", "zh.txt"),
        ("タワー", "ja.txt"),
        ("STRASSE", "de.txt"),
        ("cafe", "de.txt"),
        ("किताब", "hi.txt"),
        ("Zanzibar", "zanzibar-trip.txt"),
    ],
)
def test_keywords_match_stems_unspaced_scripts_accents_and_file_names(shelf, query, name):
    assert found(shelf, query) == [name]
    assert shelf.search(query)[0].document == name


def test_an_identifier_picks_the_right_one_of_twenty_invoices(shelf):
    for number in range(0, 20, 4):
        assert shelf.search(f"How much is due on inv-2024-{number:04}?")[0].document == f"bill{number}.txt"


def test_a_hit_knows_its_page_and_hits_come_best_first(shelf):
    hits = shelf.search("how do I remove limescale from the kettle?", 7)
    assert hits[0].to_json() == {"document": "guide.pdf", "page": 2, "text": hits[0].text, "score": hits[0].score}
    assert len(hits) == 7 and [hit.score for hit in hits] == sorted((hit.score for hit in hits), reverse=True)


def test_search_stays_within_its_collection_and_the_chosen_documents(shelf):
    assert all("walrus" not in hit.text for hit in shelf.search("walrus", 100))
    assert {hit.document for hit in shelf.search("kitten", 9, ["de.txt", "engine.txt"])} == {"de.txt", "engine.txt"}
    assert shelf.search("kitten", 9, []) == shelf.search("kitten", 9, ["absent.txt"]) == shelf.search("  ") == []


@given(st.text() | st.text(" \"'*^:()-+{},ANDORNEAR北\0"))
@example("\ud800 NEAR(a b) text:x")
def test_no_query_is_keyword_syntax(shelf, noise):
    assert "pets.txt" in found(shelf, f"kitten {noise}")


def test_a_k_below_one_is_refused(shelf):
    with pytest.raises(SettingError, match="k is 0"):
        shelf.search("kitten", 0)


def test_the_collection_is_a_langchain_retriever(shelf):
    retriever = shelf.as_retriever(k=2)
    documents = retriever.invoke("descale the kettle")
    assert isinstance(retriever, BaseRetriever) and len(documents) == 2
    assert (documents[0].metadata["source"], documents[0].metadata["page"]) == ("guide.pdf", 2)


def test_words_too_common_to_score_still_find_their_passages(collection, monkeypatch):
    monkeypatch.setattr(keywords, "_MOST_MATCHES", 10)
    collection.add_text(sections(30, "walrus"), "a.md")
    collection.add_text(sections(30, "otter"), "b.md")
    collection.add_text("badger", "c.md")
    assert found(collection, "walrus otter") == ["a.md", "b.md"]
    assert collection.search("walrus badger", keywords_only=True)[0].document == "c.md"
    assert collection.search("walrus badger", 1, ["a.md"], keywords_only=True)[0].document == "a.md"


def test_the_reranker_tells_a_passage_that_answers_from_one_that_does_not(shelf):
    assert shelf.search("How do I descale the kettle?")[0].relevance > 0
    assert shelf.search("Who won the cup final?")[0].relevance < -5
    assert shelf.search("How do I descale the kettle?", rerank=False)[0].relevance is None


def test_a_model_that_is_no_reranker_is_refused(home):
    with open_library(home, reranker=DEFAULT_EMBEDDER) as library:
        library.collection().add_text("A kitten.")
        with pytest.raises(ModelError, match="--reranker"):
            library.collection().search("kitten")


@pytest.mark.parametrize(
    ("query", "named"),
    [
        ("What were Best Buy's FY2023 sales?", "BESTBUY_2023_10K.pdf"),
        ("the total of invoice 7", "invoice-0007.pdf"),
        ("When does the lease end?", "invoice-0008.pdf"),
        ("Who runs ACM?", "ACME_2023_10K.pdf"),
        ("What happened in 2023?", None),
    ],
)
def test_words_of_a_query_point_to_a_file_name(query, named):
    names = (
        "BESTBUY_2023_10K.pdf",
        "BESTBUY_2019_10K.pdf",
        "ACME_2023_10K.pdf",
        "invoice-0007.pdf",
        "invoice-0008.pdf",
    )
    strengths = named_in(query, tuple((name, "Lease of a flat" if "8" in name else "") for name in names)).strengths
    assert max(strengths, key=strengths.get, default=None) == named


def test_a_collection_changes_to_the_multilingual_embedder_by_itself_and_loses_nothing(home):
    with open_library(home, "auto") as library:
        collection = library.collection()
        collection.add_text(TEXTS["engine.txt"], "a.txt")
        assert collection.embedder.name == DEFAULT_EMBEDDER
        collection.add_text("Die Miete muss bis zum dritten Werktag auf dem Konto eingegangen sein.", "b.txt")
        collection.add_text("Hunde und Katzen sind in der Wohnung nur mit Erlaubnis gestattet.", "c.txt")
        assert collection.embedder.name == MULTILINGUAL_EMBEDDER
        assert collection.search("may I keep pets?")[0].document == "c.txt"
        assert collection.search("¿Quién arregla el avión?")[0].document == "a.txt"


def test_keywords_prefer_words_that_stand_together(collection):
    collection.add_text("Consolidated Statements of Operations", "a.txt")
    collection.add_text("The flow of cash was a river.", "b.txt")
    collection.add_text("The cash flow was of a river.", "c.txt")
    collection.add_text("Nothing else.", "d.txt")
    assert collection.search("cash flow", keywords_only=True)[0].document == "c.txt"


@pytest.mark.parametrize(
    ("typed", "searched"),
    [
        ("how to descale the ketle?", "how to descale the kettle?"),
        ("who fixes the turbnies", "who fixes the turbines"),
        ("the mitten and the Ketle in ketle.txt", "the mitten and the Ketle in ketle.txt"),
    ],
)
def test_a_typo_is_corrected_from_the_collection_and_a_real_word_or_a_name_is_not(shelf, typed, searched):
    assert shelf.respelt(typed) == searched


def test_one_page_of_a_long_report_does_not_fill_the_top(collection, tmp_path):
    crowded = "\n".join(f"The walrus herd grew again in bay number {bay}." for bay in range(30))
    pages = [crowded, "One walrus herd left the coast for good.", *(f"Note {page} on otters." for page in range(20))]
    collection.add(write_pdf(tmp_path / "report.pdf", pages))
    assert sum(each.place.page == 1 for each in collection.passages("report.pdf")) > 3
    assert {hit.page for hit in collection.search("walrus herd", 3, keywords_only=True)} == {1, 2}
