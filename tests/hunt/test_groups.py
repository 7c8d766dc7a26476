from itertools import permutations

from gpumemlab import tools
from gpumemlab.verifier.hunt.drafts import save
from gpumemlab.verifier.hunt.findings import Finding, Groups
from gpumemlab.verifier.hunt.messages import Explanation, Failure

WHY = Explanation("sroa", "it differs", "1", "2")


def failure(round_, text, *traits, symptom="a wrong value", shrunk=True, verdict="refuted"):
    return Failure(round_, text, verdict, "wrong code", symptom, frozenset(traits), WHY, shrunk)


def filed(*failures):
    groups = Groups()
    for each in failures:
        groups.add(each)
        groups.end_round(each.round)
        list(groups.new_findings())
    list(groups.last_findings())
    return [(finding.text, finding.count) for finding in groups.findings]


def test_groups_do_not_depend_on_which_round_ends_first():
    failures = [
        failure(0, "first", "x"),
        failure(1, "needs more", "x", "y"),
        failure(2, "other trait", "y"),
        failure(3, "other symptom", "x", symptom="a wrong guard"),
    ]
    for order in permutations(failures):
        assert filed(*order) == [("first", 2), ("other trait", 1), ("other symptom", 1)]


def test_a_failure_with_no_trait_does_not_swallow_the_rest():
    assert filed(failure(0, "plain"), failure(1, "special", "x")) == [("plain", 1), ("special", 1)]


def test_rounds_after_an_unfinished_one_are_kept():
    assert filed(failure(5, "late")) == [("late", 1)]


def test_an_unshrunk_failure_is_reported_only_if_nothing_stands_for_it():
    raw = failure(0, "long one", shrunk=False), failure(1, "short", shrunk=False)
    assert filed(*raw) == [("short", 1)]
    assert filed(*raw, failure(2, "shrunk")) == [("shrunk", 1)]


def test_saving_never_writes_over_a_file(tmp_path):
    def saved():
        finding = Finding.of(failure(0, "module {}\n"))
        save(finding, tmp_path, tools.Tool("mlir-opt", tmp_path / "mlir-opt", "22.1.8"))
        return finding

    first = saved()
    assert saved().file == first.file
    first.draft.write_text("my notes")
    second = saved()
    second.file.write_text("my edit")
    third = saved()
    assert (first.draft.read_text(), second.file.read_text()) == ("my notes", "my edit")
    assert third.file.read_text() == "module {}\n"
    assert f"mlir-opt --sroa {third.file.name}" in third.draft.read_text()
