import time
import zipfile
from concurrent.futures import ThreadPoolExecutor

import pytest

from h2o_pipeline.accounts import AccessError, RateLimitError, Turn, visitors
from tests.accounts.helpers import chat_about
from tests.library.helpers import ask_database, found, sections, traces, write


def newcomer(accounts):
    return accounts.session_of(accounts.visitors.arrive())


def test_a_new_cookie_does_not_escape_the_rate_limit(accounts, owner, visitor):
    visitor.before_asking()
    visitor.before_asking()
    with pytest.raises(RateLimitError, match=r"Try again in \d+ seconds") as refusal:
        visitor.before_asking()
    assert 0 < refusal.value.retry_after <= 60
    newcomer(accounts).before_asking()
    with pytest.raises(RateLimitError):
        newcomer(accounts).before_asking()
    for _ in range(50):
        owner.before_asking()


@pytest.mark.parametrize(("call", "each", "together"), [("before_drawing", 30, 90), ("before_new_tab", 20, 120)])
def test_pictures_and_tabs_are_limited_for_each_visitor_and_for_all(accounts, owner, call, each, together):
    def allowed(user):
        for count in range(200):
            try:
                getattr(user, call)()
            except RateLimitError:
                return count
        return None

    counts = [allowed(newcomer(accounts)) for _ in range(7)]
    assert (counts[0], sum(counts), allowed(owner)) == (each, together, None)


def test_uploads_sent_together_stay_within_a_visitors_space_and_the_total(
    accounts, library, visitor, tmp_path, monkeypatch
):
    monkeypatch.setattr(library.imports, "start", lambda: None)  # so that they stay in the queue

    def upload(user, number):
        try:
            return bool(user.upload("MyData", write(tmp_path / f"{number}.txt", str(number) * 400_000)))
        except AccessError as error:
            return str(error)

    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(upload, [visitor] * 4, range(4)))
    assert results.count(True) == 2 and "That does not fit in your 1 MB. Remove a document or a chat first." in results
    assert (visitor.space().used, visitor.largest_upload("MyData")) == (800_000, 200_000)
    others = [upload(newcomer(accounts), number) for number in range(4, 8)]
    assert others == [True, True, True, "The space for visitors is full. Try again later."]
    visitor.cancel(visitor.jobs("MyData")[0].id)
    assert upload(visitor, 8) is True


def test_chats_count_towards_the_space(visitor):
    chat = chat_about(visitor, "x" * 600_000)
    for at in (None, 0):  # an earlier version is kept, and so counts too
        with pytest.raises(AccessError, match="does not fit"):
            visitor.chats.append(chat, Turn("y" * 600_000, None), at=at)
    visitor.chats.delete(chat)
    chat_about(visitor, "y" * 600_000)


def test_a_small_file_that_unpacks_past_the_space_is_undone(accounts, visitor, embedding, tmp_path):
    chat_about(visitor, "x" * 990_000)
    with zipfile.ZipFile(tmp_path / "small.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("large.md", sections(200, "okapi"))
    embedding.restart(hold_at=1)
    visitor.upload("MyData", tmp_path / "small.zip")
    assert embedding.held.wait(120)
    accounts.visitors.stop_overflows()
    embedding.go_on.set()
    [job] = visitor.jobs("MyData")
    assert (job.state, job.error) == ("failed", "Its text does not fit in your 1 MB. Add a smaller file.")
    assert visitor.read("MyData").documents() == []


def test_a_visitors_documents_and_chats_are_erased_when_their_time_is_up(accounts, library, visitor, home):
    other = newcomer(accounts)
    for user, word in ((visitor, "okapi"), (other, "walrus")):
        library.imports.wait(user.paste("MyData", f"The {word} is mine."))
    chat_about(visitor, "The narwhal")
    assert found(visitor.read("MyData"), "okapi") and not found(other.read("MyData"), "okapi")
    assert visitor.person.expires.timestamp() == pytest.approx(time.time() + 24 * 3600, abs=600)
    ask_database(home, f"UPDATE people SET expires = {time.time()} WHERE id = {visitor.person.id}")
    accounts.visitors.expire()
    assert traces(home, "okapi") == traces(home, "narwhal") == []
    assert found(other.read("MyData"), "walrus")
    with pytest.raises(AccessError, match="has ended"):
        visitor.chats.create()


def test_idle_visitors_make_way_for_new_ones_and_arrivals_are_limited(accounts, visitor, monkeypatch):
    monkeypatch.setattr(visitors, "_MOST_VISITORS", 2)
    chat_about(visitor, "Worth keeping")
    with pytest.raises(RateLimitError, match="arriving at once"):
        for _ in range(30):
            newcomer(accounts)
    assert len(visitor.chats.list()) == 1
