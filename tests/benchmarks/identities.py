"""`check` on everyday identities and their false variants: `python -m tests.benchmarks.identities`."""

import statistics
import time

from maxent_sym import check
from tests.proof.identities import TOPICS


def main() -> None:
    times = []
    print("| Topic | Pairs | True, proved | False, refuted | Wrong | Repair proved |\n|" + " --- |" * 6)
    for topic, identities in TOPICS.items():
        true, false = [], []
        for identity in identities:
            for verdicts, claim in (true, identity.true), (false, identity.false):
                start = time.process_time()
                verdicts.append(check(claim, hypotheses=identity.hypotheses, definitions=identity.definitions))
                times.append(time.process_time() - start)
        proved, refuted = sum(map(bool, true)), sum(verdict.status == "refuted" for verdict in false)
        wrong = sum(map(bool, false)) + sum(verdict.status == "refuted" for verdict in true)
        repaired = sum("is proved if" in (verdict.hint or "") for verdict in false)
        print(f"| {topic} | {len(identities)} | {proved} | {refuted} | {wrong} | {repaired} |")
    print(f"Seconds a claim: median {statistics.median(times):.3f}, longest {max(times):.3f}")


if __name__ == "__main__":
    main()
