import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from h2o_pipeline.errors import SettingError, StoppedError
from h2o_pipeline.labels import NotLoadedError, RedisDownError, TaxonomyError
from h2o_pipeline.labels.stores.redis import PREFIX, RedisStore
from tests.labels.samples import ADVERT, SKILLS, names, open_taxonomy, redis_url, running_redis, write_esco

JUGGLING = ("juggle", "", "Keep three balls in the air.")


def answers(taxonomy):
    return taxonomy.label(ADVERT), taxonomy.label(ADVERT, k=10), taxonomy.nearest(taxonomy.embed("cooking"), k=10)


def test_the_embedded_store_parquet_and_redis_give_the_same_labels(taxonomy, tmp_path, redis_folder, embedded):
    files = taxonomy.export(tmp_path / "export")
    assert files[0].name == "df_skills_en.parquet" and len(pq.read_table(files[0])["emb"][0]) == 384
    from_parquet = open_taxonomy(tmp_path / "second")
    from_parquet.load(tmp_path / "export")
    with running_redis(redis_folder) as client:
        with open_taxonomy(tmp_path / "third", redis_url=redis_url(redis_folder)) as loader:
            loader.load(tmp_path / "export")
        assert not embedded
        with open_taxonomy(tmp_path / "another machine", redis_url=redis_url(redis_folder)) as from_redis:
            assert from_redis.indexes() == from_parquet.indexes() == taxonomy.indexes()
            assert answers(from_redis) == answers(from_parquet) == answers(taxonomy)
        assert client.info("commandstats")["cmdstat_VSIM"]["calls"]


def test_only_what_changed_is_embedded_again_and_a_running_process_sees_it(tmp_path, embedded):
    loader, server = open_taxonomy(tmp_path), open_taxonomy(tmp_path)
    loader.load(write_esco(tmp_path / "esco", SKILLS[:3]))
    assert "juggle" not in names(server.label("juggling", k=5, listed=True))
    embedded.clear()
    write_esco(tmp_path / "esco", [*SKILLS[:3], JUGGLING])
    loader.reload()
    assert embedded == ["juggle", "Keep three balls in the air."]
    assert names(server.label("juggling")) == ["juggle"]
    loader.remove("skills")
    assert [info.name for info in server.indexes()] == ["occupations", "skillGroups", "ISCOGroups"]


def test_a_stopped_load_leaves_the_old_index_and_goes_on_where_it_was(tmp_path, embedded):
    def stop(progress):
        raise StoppedError

    taxonomy = open_taxonomy(tmp_path)
    before = taxonomy.load(write_esco(tmp_path / "esco", SKILLS[:1]))
    with pytest.raises(StoppedError):
        taxonomy.load(write_esco(tmp_path / "esco"), on_progress=stop)
    assert set(taxonomy.indexes()) == set(before)
    at_the_stop = len(embedded)
    taxonomy.reload()
    assert at_the_stop < len(embedded) == len(set(embedded)) and taxonomy.indexes()[0].concepts == len(SKILLS)


def test_one_broken_file_replaces_no_index(tmp_path):
    taxonomy = open_taxonomy(tmp_path)
    before = taxonomy.load(write_esco(tmp_path / "esco", SKILLS[:2]))
    (write_esco(tmp_path / "esco", [JUGGLING]) / "occupations_en.csv").write_text('preferredLabel\n"cut')
    with pytest.raises(TaxonomyError, match=r"occupations_en\.csv is broken"):
        taxonomy.reload()
    assert set(taxonomy.indexes()) == set(before)


def test_skillgpts_own_parquet_is_embedded_anew_and_a_damaged_one_is_refused(tmp_path):
    rows = {"conceptUri": ["u1", "u2"], "preferredLabel": ["weld", "bake"], "altLabels": [None, "cook"]}
    pq.write_table(pa.table(rows | {"emb": [[0.5] * 5120] * 2}), file := tmp_path / "df_skills_en.parquet")
    taxonomy = open_taxonomy(tmp_path / "home")
    assert [(info.name, info.width) for info in taxonomy.load(tmp_path)] == [("skills", 384)]
    file.write_bytes(file.read_bytes()[:-20])
    with pytest.raises(TaxonomyError, match="cannot be read"):
        taxonomy.reload()
    assert names(taxonomy.label("cooking", k=1)) == ["bake"]


def test_a_damaged_store_says_how_to_get_it_back(tmp_path):
    (tmp_path / "taxonomy.sqlite3").write_bytes(b"not a database" * 100)
    with pytest.raises(TaxonomyError, match="delete it and load the taxonomy again"):
        open_taxonomy(tmp_path).indexes()


def test_loading_touches_only_our_keys_and_one_that_redis_refuses_leaves_the_old_index(tmp_path, redis_folder):
    with running_redis(redis_folder) as client, open_taxonomy(tmp_path, redis_url=redis_url(redis_folder)) as taxonomy:
        client.set("skills", "someone else's")
        taxonomy.load(write_esco(tmp_path / "esco", SKILLS[:2]), "skills")
        first = set(client.keys(PREFIX + "*"))
        write_esco(tmp_path / "esco", [*SKILLS[:2], JUGGLING])
        client.config_set("maxmemory", 1)
        with pytest.raises(RedisDownError, match="maxmemory"):
            taxonomy.reload()
        client.config_set("maxmemory", 0)
        assert len(taxonomy.label("Python", k=9)) == 2

        taxonomy.reload()
        assert len(taxonomy.label("Python", k=9)) == 3
        lasting = {key for key in client.keys(PREFIX + "*") if client.ttl(key) == -1}
        assert len(lasting) == 3 and lasting & first == {PREFIX.encode() + b"indexes"}
        taxonomy.remove("skills")
        assert [key for key in client.scan_iter() if client.ttl(key) == -1] == [b"skills"]


def test_a_redis_that_is_killed_is_a_clear_error_and_is_used_again_once_it_is_back(tmp_path, redis_folder, embedded):
    with open_taxonomy(tmp_path, redis_url=redis_url(redis_folder)) as taxonomy:
        with running_redis(redis_folder) as client:
            taxonomy.load(write_esco(tmp_path / "esco", SKILLS[:4]), "skills")
            before = taxonomy.label("SQL")
            client.save()
        with pytest.raises(RedisDownError, match="Check that it runs"):
            taxonomy.label("SQL")
        with running_redis(redis_folder):
            assert taxonomy.label("SQL") == before != []

        (redis_folder / "dump.rdb").unlink()
        with running_redis(redis_folder):
            with pytest.raises(NotLoadedError):
                taxonomy.label("SQL")
            embedded.clear()
            taxonomy.reload()
            assert not embedded and taxonomy.label("SQL") == before


def test_no_error_shows_the_password_for_redis(redis_folder):
    with pytest.raises(RedisDownError) as down:
        RedisStore(f"unix://:hunter2@{redis_folder}/absent").infos()
    with pytest.raises(SettingError) as wrong:
        RedisStore("hunter2")
    assert "hunter2" not in f"{down.value} {wrong.value}"
