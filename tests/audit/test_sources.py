"""The audits in derivations/: each right step is proved, and each that needs correcting is refuted."""

from derivations.audit_reports import reports
from maxent_sym.audit.steps import Kind


def test_each_claim_comes_out_as_its_note_says():
    assert [report.name for report in reports()] == ["collins-2004.txt", "ma-2021.txt"]
    for report in reports():
        expected = "proved"
        for step in report.steps:
            if step.kind in (Kind.NOTE, Kind.SECTION):
                expected = "refuted" if step.text.startswith(("As in", "Needs a condition")) else "proved"
            elif step.kind in (Kind.CLAIM, Kind.UNREAD):
                assert step.status == expected, f"{report.name}:{step.line}"
        assert report.counts["refuted"] >= 5
