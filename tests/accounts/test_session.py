import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from h2o_pipeline.accounts import AccessError, UserSession
from h2o_pipeline.errors import H2OError, LibraryError, RateLimitError
from h2o_pipeline.library import NotFoundError
from tests.accounts.helpers import put, shown
from tests.library.helpers import found, names, write_pdf

BY_COLLECTION = {
    "read": (),
    "write": (),
    "rename_collection": ("Other",),
    "delete_collection": (),
    "set_visibility": (False, True),
    "largest_upload": (),
    "upload": (__file__,),
    "paste": ("text",),
    "add_url": ("not an address",),
    "watchable": (),
    "remove": ("note.txt",),
    "answers_quoting": (),
    "jobs": (),
}
BY_JOB = {"cancel": (), "unlock": ("secret",), "dismiss": (), "replace_namesake": ()}
OWN_AFFAIRS = {"collections", "default_collection", "name_of", "create_collection", "space", "choices", "choose"}
LIMITS = {"before_asking", "before_drawing", "before_new_tab"}


def test_these_tests_know_every_call_of_a_session():
    known = {*BY_COLLECTION, *BY_JOB, *OWN_AFFAIRS, *LIMITS}
    assert {name for name in vars(UserSession) if not name.startswith("_")} == known


def test_user_data_is_shared_and_my_data_is_each_persons_own(library, owner, member):
    put(member, "UserData", "The walrus is shared.")
    put(member, "MyData", "The okapi is private.", "bob.txt")
    put(owner, "MyData", "The narwhal is private.", "ann.txt")
    assert found(owner.read("UserData"), "walrus") == ["note.txt"]
    assert found(owner.read("MyData"), "okapi") == found(member.read("MyData"), "narwhal") == []
    assert names(library.collection("MyData")) == ["ann.txt"]


def test_no_call_reaches_anothers_collection_or_import(library, owner, member, visitor, tmp_path):
    locked = write_pdf(tmp_path / "locked.pdf", ["Text"], password="secret")
    for keeper, others in ((member, (owner, visitor)), (owner, (member, visitor))):
        name = f"Of {keeper.person.name}"
        keeper.create_collection(name)
        put(keeper, name, "Private.")
        job = library.imports.wait(keeper.upload(name, locked)).id
        for user in others:
            calls = [(call, one, more) for call, more in BY_COLLECTION.items() for one in (name, f"bob/{name}")]
            for call, target, more in [*calls, *((call, job, more) for call, more in BY_JOB.items())]:
                with pytest.raises((NotFoundError, AccessError)):
                    getattr(user, call)(target, *more)
        assert [(one.collection, one.state) for one in keeper.jobs(name) if one.id == job] == [(name, "locked")]
        assert names(keeper.read(name)) == ["note.txt"]


def test_a_visitor_sees_only_what_the_owner_opened_and_changes_none_of_it(owner, member, visitor):
    put(owner, "UserData", "The walrus is shared.")
    assert shown(visitor) == ["MyData"]
    with pytest.raises(AccessError, match="Only the owner"):
        member.set_visibility("UserData", open_to_visitors=True)
    owner.set_visibility("UserData", open_to_visitors=True)
    assert visitor.default_collection() == "UserData" and found(visitor.read("UserData"), "walrus")
    assert visitor.jobs("UserData") == []
    for call in BY_COLLECTION.keys() - {"read", "jobs", "set_visibility"}:
        with pytest.raises(AccessError):
            getattr(visitor, call)("UserData", *BY_COLLECTION[call])
    for refused in (
        lambda: visitor.set_visibility("UserData", open_to_visitors=False),
        lambda: visitor.set_visibility("MyData", private=False),
        lambda: visitor.create_collection("Mine"),
        lambda: visitor.write("MyData"),
    ):
        with pytest.raises(AccessError):
            refused()
    assert not any(value for name, value in vars(visitor).items() if name.startswith("may_"))
    owner.set_visibility("UserData", open_to_visitors=False)
    assert shown(visitor) == ["MyData"]


def test_only_the_owner_names_addresses_and_folders(owner, member, visitor):
    for user in (member, visitor):
        for call in ("add_url", "watchable"):
            with pytest.raises(AccessError, match="Only the owner"):
                getattr(user, call)("MyData", *BY_COLLECTION[call])
    assert owner.watchable("UserData").id == member.read("UserData").id
    member.create_collection("Team", private=False)
    with pytest.raises(AccessError, match="Someone else made Team"):
        owner.watchable("Team")


def test_a_further_collection_is_private_or_shared_as_its_maker_chooses(accounts, owner, member, visitor):
    member.create_collection("Team")
    assert "Team" not in shown(owner)
    member.set_visibility("Team", private=False)
    put(owner, "Team", "From the owner.")
    with pytest.raises(AccessError, match="who made Team"):
        owner.set_visibility("Team", private=True)
    with pytest.raises(AccessError, match="who made Team"):
        accounts.session_of(accounts.add("cy", "a password")).delete_collection("Team")
    owner.set_visibility("Team", open_to_visitors=True)
    member.set_visibility("Team", private=True)
    member.set_visibility("Team", private=False)
    assert "Team" not in shown(visitor)
    member.rename_collection("Team", "Crew")
    owner.delete_collection("Crew")
    assert shown(member) == ["UserData", "MyData"]


def test_a_private_name_is_not_given_away_and_never_leads_to_a_shared_collection(library, owner, member):
    owner.create_collection("Taxes")
    member.create_collection("Taxes", private=False)
    put(owner, "Taxes", "Private.")
    assert shown(owner) == ["UserData", "Taxes (shared)", "MyData", "Taxes"]
    assert names(member.read("Taxes")) == [] and names(library.collection("Taxes")) == ["note.txt"]


def test_the_two_built_in_collections_keep_their_meaning(library, owner, member):
    for call, more in (("rename_collection", ["X"]), ("delete_collection", []), ("set_visibility", [False])):
        with pytest.raises(AccessError, match="always stays"):
            getattr(owner, call)("MyData", *more)
    with pytest.raises(LibraryError, match="private, so visitors cannot"):
        owner.set_visibility("MyData", open_to_visitors=True)
    library.delete_collection("UserData")
    library.create_collection("Diary", private=True)
    with pytest.raises(LibraryError, match="always shared"):
        library.rename_collection("Diary", "UserData")


NAMES = st.sampled_from(["A", "B", "A (shared)", "MyData", "UserData", "bob/A", " ", "\udcff"])
STEPS = st.tuples(st.integers(0, 1), st.integers(0, 3), NAMES, NAMES, st.booleans())


@settings(max_examples=15, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(STEPS, min_size=8, max_size=16))
@pytest.mark.long
def test_whatever_two_people_do_names_stay_distinct_and_private_collections_apart(owner, member, steps):
    for who, action, name, other, private in steps:
        user = (owner, member)[who]
        call, more = [
            (user.create_collection, [private]),
            (user.rename_collection, [other]),
            (user.set_visibility, [private]),
            (user.create_collection, [private]),
        ][action]
        try:
            call(name, *more)
        except H2OError as error:
            assert "\n" not in str(error)
        ours, theirs = owner.collections(), member.collections()
        assert {view.id for view in ours} & {view.id for view in theirs} == {v.id for v in ours if not v.private}
        assert len({view.name for view in ours}) == len(ours) and len({view.name for view in theirs}) == len(theirs)


def test_uploads_past_the_backlog_are_told_to_wait_and_other_people_are_not(owner, member, embedding, monkeypatch):
    monkeypatch.setattr("h2o_pipeline.accounts.session.MOST_WAITING", 1)
    embedding.restart(hold_at=1)
    member.paste("MyData", "The first.")
    with pytest.raises(RateLimitError, match="waiting to be read"):
        member.paste("MyData", "The second.")
    assert owner.paste("MyData", "The third.")
