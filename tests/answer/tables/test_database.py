import pytest

from h2o_pipeline.answer.tables import database
from h2o_pipeline.answer.tables.database import QueryError
from tests.answer.tables.conftest import answer_to, in_play
from tests.library.helpers import ask_database, open_library, write

MANY = "SELECT {} FROM numbers a, numbers b, numbers c, numbers d, numbers e"


@pytest.fixture(scope="module")
def collection(library):
    collection = library.create_collection("Guarded")
    collection.add_text("Name,Size\n" + "".join(f"n{n},{n}\n" for n in range(100)), "numbers.csv")
    collection.add_text("Account,Secret\nmine,42\nyours,43\n", "vault.csv")
    return collection


@pytest.fixture
def scope(collection):
    return in_play(collection, "size", ["numbers.csv"])[0]


@pytest.mark.parametrize(
    "query",
    [
        "DELETE FROM {key}",
        "DROP TABLE {key}",
        "SELECT 1; DROP TABLE {key}",
        "ATTACH '{file}' AS other",
        "VACUUM INTO '{file}'",
        "PRAGMA temp_store = FILE",
        "SELECT load_extension('{file}')",
        "SELECT sql FROM sqlite_master",
        "SELECT * FROM pragma_table_list",
        "SELECT c1 FROM {other}",
        "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT COUNT(*) FROM n",
        "SELECT zeroblob(900000000) || 'x'",
    ],
)
def test_a_query_can_only_read_the_tables_in_play(collection, scope, tmp_path, query):
    other = in_play(collection, "secret", ["vault.csv"])[0].tables[0].frames[0].key
    with pytest.raises(QueryError):
        scope.select(query.format(key=scope.tables[0].frames[0].key, other=other, file=tmp_path / "made"), 1)
    assert scope.select("SELECT COUNT(*) FROM numbers", 1) == [(100,)]
    assert not (tmp_path / "made").exists()


@pytest.mark.parametrize(
    ("limit", "value", "query"),
    [
        ("_SECONDS", 0.2, MANY.format("COUNT(*)")),
        ("_MEGABYTES", 20, MANY.format("a.name, e.name") + " ORDER BY random()"),
    ],
)
def test_a_query_is_stopped_at_its_limits(scope, monkeypatch, limit, value, query):
    monkeypatch.setattr(database, "_SECONDS", 10_000)
    monkeypatch.setattr(database, limit, value)
    with pytest.raises(QueryError, match="needs more than"):
        scope.select(query, 1)


def test_a_long_table_is_computed_whole_and_found_by_keyword_with_few_vectors(tiny, tmp_path):
    rows = "".join(f"R-{n},{'ab'[n % 2]},{n}.10\n" for n in range(21_000))
    with open_library(tmp_path / "home", tiny) as library:
        collection = library.collection()
        for total in (b := sum(range(21_000)) + 2_100, b + 5):
            text = f"Ref,Kind,Amount\n{rows}{'Extra,a,5' * (total > b)}\nTotal,,{total}\n"
            collection.add(write(tmp_path / "long.csv", text))
            answer = answer_to(collection, "total amount", "SELECT SUM(amount) FROM long")
            assert answer.sentences[0].text == f"{total:,}."
            assert collection.document("long.csv").complete
            assert 0 < ask_database(tmp_path / "home", "SELECT count(*) FROM vectors")[0][0] < 100
        assert "R-20777 " in collection.search("R-20777", 1)[0].text
        answer = answer_to(collection, "amount of R-20777", "SELECT amount FROM long WHERE ref = 'R-20777'")
        assert (answer.sentences[0].citations[0].place.rows, answer.notes) == ((20_779, 20_779), ())
