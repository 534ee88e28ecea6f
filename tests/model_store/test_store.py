import json
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from model_store.errors import UnknownModel
from model_store.manifest import Reference
from model_store.store import CARD, MANIFEST, WEIGHTS, Store, publish

NAMES = {"vessel-ag-net", "vessel-std-net", "vessel-m-net", "disc-cup-ag-net", "disc-cup-std-net", "disc-locator"}
NAMES |= {f"retinaseg-{name}" for name in ("disc-cup", "locator", "vessel", "vessel-fast", "vessel-std")}


def republished(store, folder, name="vessel-ag-net", **changes):
    shipped = store.find(name)
    return publish(folder, shipped.manifest.model_copy(update=changes), shipped.weights())


def edit(folder, **changes):
    (folder / MANIFEST).write_text(json.dumps(json.loads((folder / MANIFEST).read_text()) | changes))


def test_each_shipped_checkpoint_has_a_recipe_scores_and_a_card(store):
    assert {checkpoint.manifest.name for checkpoint in store.checkpoints} == NAMES
    for checkpoint in store.checkpoints:
        assert checkpoint.manifest.provenance.recipe
        assert checkpoint.manifest.scores["test"]
        assert "research only" in (checkpoint.folder / CARD).read_text()


def test_a_name_is_its_latest_version_and_a_pin_stays(store, tmp_path):
    own = Store(tmp_path)
    republished(store, tmp_path)
    own.refresh()
    assert own.model("vessel", "vessel-ag-net").manifest.version == 2
    assert own.find("vessel-ag-net:1").folder == store.find("vessel-ag-net").folder


def test_a_new_locator_does_not_change_a_pinned_model(store, tmp_path):
    republished(store, tmp_path, "disc-locator")
    assert Store(tmp_path).model("disc-cup", "disc-cup-ag-net").locator.manifest.version == 1


def test_an_unknown_name_lists_the_known_ones_of_its_task(store):
    with pytest.raises(UnknownModel, match=f"Use one of: {store.default('vessel').manifest.reference}, "):
        store.model("vessel", "disc-cup-ag-net")


@pytest.mark.parametrize(
    ("damage", "said"),
    [
        (lambda f: (f / WEIGHTS).write_bytes((f / WEIGHTS).read_bytes()[:-100]), "truncated or altered"),
        (lambda f: (f / WEIGHTS).write_bytes((f / WEIGHTS).read_bytes()[:-4] + b"XXXX"), "truncated or altered"),
        (lambda f: (f / WEIGHTS).unlink(), WEIGHTS),
        (lambda f: (f / MANIFEST).write_text("{"), "can't be read"),
        (lambda f: (f / MANIFEST).write_text("[]"), "can't be read"),
        (lambda f: edit(f, format_version=5, novelty=1), "needs a newer retinaseg"),
        (lambda f: edit(f, task="retina"), "not valid"),
        (lambda f: edit(f, version=7), "rename"),
        (lambda f: edit(f, locator={"name": "lost", "version": 1}), "lost:1 is missing"),
    ],
)
def test_an_unsound_checkpoint_is_skipped_and_named_once(store, tmp_path, caplog, damage, said):
    folder = republished(store, tmp_path).folder
    damage(folder)
    own = Store(tmp_path)
    own.refresh()
    assert own.model("vessel", "vessel-ag-net").manifest.version == 1
    (message,) = caplog.messages
    assert str(folder) in message
    assert said in message


def test_a_copy_that_was_caught_half_way_is_taken_when_it_is_whole(store, tmp_path):
    source, target = republished(store, tmp_path / "elsewhere").folder, tmp_path / "store/vessel-ag-net/2"
    target.mkdir(parents=True)
    shutil.copy(source / MANIFEST, target)
    own = Store(tmp_path / "store")
    shutil.copy(source / WEIGHTS, target)
    own.refresh()
    assert own.model("vessel", "vessel-ag-net").manifest.version == 2


def test_a_checkpoint_that_comes_before_its_locator_is_taken_with_it(store, tmp_path):
    republished(store, tmp_path, locator=Reference(name="disc-locator", version=2))
    own = Store(tmp_path)
    republished(store, tmp_path, "disc-locator")
    own.refresh()
    assert own.model("vessel", "vessel-ag-net").locator.manifest.version == 2


def test_the_defaults_come_with_the_default_locator_and_a_name_with_its_own(store):
    assert store.model("disc-cup").reference == "retinaseg-disc-cup:3"
    assert store.model("vessel").reference == "retinaseg-vessel:3"
    assert store.model("vessel", "retinaseg-vessel:2").locator.manifest.version == 2
    assert store.model("vessel", store.model("vessel").reference) == store.model("vessel")
    assert store.model("vessel", former := "vessel-ag-net:1@retinaseg-locator:1").reference == former
    assert store.model("vessel", "vessel-ag-net:1").locator.manifest.name == "disc-locator"


def test_a_users_own_checkpoint_is_a_default_only_when_it_is_chosen(store, tmp_path):
    for name, task in (("disc-cup-ag-net", "disc-cup"), ("vessel-ag-net", "vessel"), ("disc-locator", "vessel")):
        republished(store, tmp_path, name)
        assert Store(tmp_path).model(task).reference == store.model(task).reference
    assert Store(tmp_path, {"disc-cup": "disc-cup-std-net"}).model("disc-cup").reference == "disc-cup-std-net:1"


def test_format_1_opens_and_is_published_again_in_the_latest_format(store, tmp_path):
    old, new = store.find("disc-cup-ag-net").manifest, republished(store, tmp_path, "disc-cup-ag-net").folder
    assert (old.format_version, old.cup_style, old.grading) == (1, None, None)
    assert json.loads((new / MANIFEST).read_text()).items() >= {"format_version": 4, "outputs": ["disc", "cup"]}.items()


def test_a_removed_version_gives_way_to_the_one_before_and_can_be_put_back(store, tmp_path):
    folder = republished(store, tmp_path / "store").folder
    own = Store(tmp_path / "store")
    aside = folder.rename(tmp_path / "aside")
    own.refresh()
    assert own.model("vessel", "vessel-ag-net").manifest.version == 1
    with pytest.raises(UnknownModel):
        own.find("vessel-ag-net:2")
    aside.rename(folder)
    own.refresh()
    assert own.model("vessel", "vessel-ag-net").manifest.version == 2


def test_a_checkpoint_leaves_and_returns_with_its_locator(store, tmp_path):
    locator = republished(store, tmp_path / "store", "disc-locator")
    republished(store, tmp_path / "store", locator=locator.manifest.reference)
    own = Store(tmp_path / "store")
    aside = locator.folder.rename(tmp_path / "aside")
    assert [str(one.manifest.reference) for one in own.drop_removed()] == ["disc-locator:2", "vessel-ag-net:2"]
    aside.rename(locator.folder)
    own.refresh()
    assert own.model("vessel", "vessel-ag-net").reference == "vessel-ag-net:2"


def test_a_checkpoint_whose_files_are_only_touched_stays(store, tmp_path):
    folder = republished(store, tmp_path).folder
    own = Store(tmp_path)
    (folder / MANIFEST).write_text((folder / MANIFEST).read_text() + "\n")
    assert own.drop_removed() == []


def test_a_number_is_never_given_twice(store, tmp_path):
    shutil.rmtree(republished(store, tmp_path).folder.parent)
    with ThreadPoolExecutor(4) as threads:
        published = threads.map(lambda _: republished(store, tmp_path), range(4))
    assert sorted(checkpoint.manifest.version for checkpoint in published) == [3, 4, 5, 6]


def test_the_number_of_a_checkpoint_that_was_copied_in_is_not_given_again(store, tmp_path):
    source = republished(store, tmp_path / "elsewhere").folder
    copy = shutil.copytree(source, tmp_path / "store/vessel-ag-net/2")
    Store(tmp_path / "store").record_versions()
    shutil.rmtree(copy)
    assert republished(store, tmp_path / "store").manifest.version == 3


def test_other_weights_under_a_used_number_are_refused(store, tmp_path, caplog):
    folder = republished(store, tmp_path / "store").folder
    other = store.find("vessel-m-net")
    renamed = other.manifest.model_copy(update={"name": "vessel-ag-net"})
    shutil.rmtree(folder)
    publish(tmp_path / "elsewhere", renamed, other.weights()).folder.rename(folder)
    assert Store(tmp_path / "store").find("vessel-ag-net").manifest.version == 1
    assert "was another checkpoint before" in caplog.text


def test_a_served_version_that_is_edited_stops_serving(store, tmp_path, caplog):
    folder = republished(store, tmp_path).folder
    own = Store(tmp_path)
    edit(folder, terms="Other terms")
    own.refresh()
    assert own.find("vessel-ag-net").manifest.version == 1
    assert "was another checkpoint before" in caplog.text


def test_the_current_checkpoints_are_the_latest_of_each_name_that_is_still_developed(store, tmp_path):
    for _ in range(2):
        publish(
            tmp_path,
            store.find("vessel-ag-net").manifest.model_copy(update={"name": "own"}),
            store.find("vessel-ag-net").weights(),
        )
    own = Store(tmp_path)
    current = {checkpoint for checkpoint in own.checkpoints if own.is_current(checkpoint)}
    developed = "own", "retinaseg-vessel", "retinaseg-vessel-std", "retinaseg-disc-cup", "retinaseg-locator"
    assert current == set(map(own.find, developed))
