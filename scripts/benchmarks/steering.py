"""Does the queue stay full, and do decisions go out promptly, on a slow and failing platform?

`serve` starts cold, with default settings but a small queue, on a stand-in with a large pool.
Simulated volunteers begin as soon as there is a queue. A decision's delay runs from the vote
that caused it to its effect on the platform.
"""

import argparse
import random
import resource
import shutil
import time
from pathlib import Path

import numpy as np

from swap_ensemble.live.store.file import Store
from swap_ensemble.rehearsal.process import ServiceProcess
from swap_ensemble.rehearsal.standin import project as ids
from swap_ensemble.rehearsal.standin.caesar import Caesar
from swap_ensemble.rehearsal.standin.server import StandIn
from swap_ensemble.rehearsal.survey import LISTED_SHARE, simulated_survey
from swap_ensemble.rehearsal.volunteers import Volunteers
from swap_ensemble.simulate.settings import SkySettings
from swap_ensemble.tables import write_table

TICK, LIMIT, TOKEN = 0.1, 10, "only-for-this-benchmark"
CONFIG = f"""[zooniverse]
project = {ids.PROJECT}
write = true
pool_set = {ids.POOL_SET}
queue_set = {ids.QUEUE_SET}
training_sets = [{ids.TRAINING_SET}]
candidate_set = {ids.CANDIDATE_SET}
"""


def fill(project, folder, pool, seed):
    """Upload the best of a simulated sky in random order, and return how each subject looks."""
    galaxies, share = int(pool / LISTED_SHARE), SkySettings().lens_share
    survey = simulated_survey(galaxies=galaxies, seed=seed, lens_share=share)
    write_table(survey.tests[["subject_id", "prob"]], folder / "priors.parquet")
    looks = {}
    for row in survey.tests.sample(frac=1, random_state=seed).itertuples():
        metadata = {"#object_id": str(row.subject_id)}
        looks[project.add_subject(metadata, ids.POOL_SET)] = row.appearance
    for row in survey.golds.itertuples():
        metadata = {"#feedback_1_type": "LENS" if row.gold else "DUD"}
        looks[project.add_subject(metadata, ids.TRAINING_SET)] = row.appearance
    return looks


class Watch:
    """When each subject was retired, brought back or passed on, and how full the queue was."""

    def __init__(self, project):
        self.project, self.effects, self.shown = project, {}, []
        self._retired, self._passed = set(), set()

    def look(self):
        with self.project.lock:
            self.project.settle()
            retired, passed = {*self.project.web.retired}, {*self.project.sets[ids.CANDIDATE_SET]}
            self.shown.append(len(self.project.sets[ids.QUEUE_SET] - retired))
        news = {
            "retire": retired - self._retired,
            "unretire": self._retired - retired,
            "promote": passed - self._passed,
        }
        for action, subjects in news.items():
            for subject in subjects:
                self.effects.setdefault((subject, action), []).append(time.time())
        self._retired, self._passed = retired, passed

    def delays(self, state, cast_at, until):
        """By action: from the decision, and from its vote. Infinite if it never took effect."""
        with Store(state) as store:
            made = store.rows(
                "SELECT subject_id, action, classification_id, decided_at FROM decisions "
                "WHERE state != 'cancelled' AND decided_at < ?",
                until,
            )
        delays = {}
        for subject, action, cause, decided in made:
            done = min(
                (t for t in self.effects.get((subject, action), []) if t > decided), default=np.inf
            )
            voted = cast_at[cause - 1] if cause else decided
            delays.setdefault(action, []).append((done - decided, done - voted))
        return delays


def run(site, folder, options):
    project, rng = site.project, random.Random(options.seed)
    looks = fill(project, folder, options.pool, options.seed)
    crowd = Volunteers(project, looks, turns=options.rate * options.seconds, seed=options.seed)
    site.reply_seconds = options.reply_seconds
    site.fault = lambda call: "outage" if rng.random() < 1 / options.failing else None
    (config := folder / "campaign.toml").write_text(f"{CONFIG}[queue]\nsize = {options.queue}\n")
    state, watch, cast_at = folder / "campaign.db", Watch(project), []
    flags = ["--state", state, "--workflow", ids.WEB, "--config", config]
    flags += ["--priors", folder / "priors.parquet", "--budget", options.budget]
    environ = site.environment | {"SWAP_ENSEMBLE_TOKEN": TOKEN}
    with ServiceProcess(flags, environ, folder / "serve.log") as service:
        caesar, start = Caesar(f"{service.address}/caesar/{TOKEN}", rng), time.time()
        while not project.sets[ids.QUEUE_SET] and time.time() < start + 120:
            time.sleep(TICK)
        print(f"The queue was first filled {time.time() - start:.0f} s after a cold start")
        start = time.time()
        while (elapsed := time.time() - start) < options.seconds:
            fresh = crowd.classify(int(elapsed * options.rate) - len(cast_at))
            cast_at += [time.time()] * len(fresh)
            caesar.add([] if options.polling_only else fresh)
            caesar.deliver()
            watch.look()
            time.sleep(TICK)
        shown, end = [*watch.shown], time.time()
        while time.time() < end + LIMIT + 2:
            caesar.deliver()
            watch.look()
            time.sleep(TICK)
    cpu = resource.getrusage(resource.RUSAGE_CHILDREN)
    print(f"The service used {cpu.ru_utime + cpu.ru_stime:.0f} CPU seconds")
    with Store(state) as store:
        pooled = store.value("SELECT sum(pooled) FROM subjects")
    print(f"{len(cast_at):,} votes, {len(site.calls):,} requests, {pooled:,} of the pool listed")
    print(f"The workflow was rewritten {site.calls.count(f'PUT /api/workflows/{ids.WEB}')} times")
    print(f"Unretired subjects in the queue set: least {min(shown)}, median {np.median(shown):.0f}")
    delays = watch.delays(state, cast_at, end)
    for action, each in {**delays, "all": np.concatenate([*delays.values()])}.items():
        for since, seconds in zip(("decision", "vote"), np.transpose(each), strict=True):
            median, p99 = np.percentile(seconds, [50, 99], method="higher")
            prompt = np.mean(seconds <= LIMIT)
            print(
                f"{len(each):>6,} {action:<8} from the {since:<8}: {prompt:6.1%} "
                f"within {LIMIT} s; median {median:.1f} s, 99th percentile {p99:.1f} s"
            )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--dir", type=Path, required=True)
    parser.add_argument("--pool", type=int, default=200_000)
    parser.add_argument("--seconds", type=int, default=80)
    parser.add_argument("--rate", type=int, default=100, help="votes a second")
    parser.add_argument("--budget", type=int, default=800_000)
    parser.add_argument("--queue", type=int, default=500, help="small, so that it turns over")
    parser.add_argument("--failing", type=int, default=12, help="one request in so many fails")
    parser.add_argument("--reply-seconds", type=float, default=0.02)
    parser.add_argument("--polling-only", action="store_true", help="without Caesar's webhook")
    parser.add_argument("--seed", type=int, default=1000)
    options = parser.parse_args()
    shutil.rmtree(folder := options.dir / "steering", ignore_errors=True)
    folder.mkdir(parents=True)
    with StandIn(ids.Project()) as standin:
        run(standin, folder, options)
