"""The live service on simulated votes: storing and scoring, the webhook, and a restart.

The campaign has 1.09 million uploaded subjects with priors, and default settings. Subjects get ten
votes each, 10,000 at a time and best first, as from a queue. The log is filled in bulk; every vote
that is timed then goes the whole way, from 1.2 KB of JSON to a flush to disk.
"""

import argparse
import asyncio
import json
import logging
import os
import re
import shutil
import time
from contextlib import contextmanager
from itertools import count
from pathlib import Path

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # As the commands do.

import numpy as np
import pandas as pd

from swap_ensemble.ensemble import Ensemble
from swap_ensemble.inputs.knowledge import Knowledge
from swap_ensemble.live.intake import Intake
from swap_ensemble.live.opening import Setup, open_campaign
from swap_ensemble.live.service import Service, share_interpreter
from swap_ensemble.live.store import log
from swap_ensemble.live.store.changes import Budgets, recall_config
from swap_ensemble.live.store.file import Store
from swap_ensemble.live.store.status import count_votes
from swap_ensemble.live.store.workflows import Workflows
from swap_ensemble.rehearsal.process import ServiceProcess
from swap_ensemble.simulate import records
from swap_ensemble.simulate.crowd import simulate_crowd
from swap_ensemble.simulate.platform import deal_votes
from swap_ensemble.simulate.settings import CrowdSettings, SkySettings
from swap_ensemble.simulate.sky import simulate_sky
from swap_ensemble.zooniverse.messages import Description

SIZES = (100_000, 1_000_000, 10_000_000)
BATCH, TIMED, QUEUE, VOTES_EACH = 200, 100_000, 10_000, 10
RATE, SECONDS, CONNECTIONS = 1000, 20, 64
N_FEATURES = 64
LOOKS, EXPERTS = 7000, 23
TOKEN = "only-for-this-benchmark"


def simulate(n_votes):
    """A sky, its priors by object id, and ten votes on each of its best subjects."""
    earlier, sky = (simulate_sky(SkySettings(), seed=seed) for seed in (1000, 1001))
    prob = np.asarray(Ensemble().fit(earlier.scores, earlier.truth).predict(sky.scores))
    best = sky.galaxies.index[np.argsort(-prob)[: n_votes // VOTES_EACH + QUEUE]]
    crowd = simulate_crowd(CrowdSettings(votes=(VOTES_EACH + 2) * len(best)), seed=1001)
    votes = deal_votes(sky, crowd, best, votes_each=VOTES_EACH, seed=1001)
    rank = best.get_indexer(votes["subject_id"])
    anywhere = np.random.default_rng(1001).integers(len(best), size=len(votes))  # For the golds.
    wave = np.where(rank < 0, anywhere, rank) // QUEUE
    votes["subject_id"] = votes["subject_id"].to_numpy()[np.argsort(wave, kind="stable")]
    votes["vote"] = crowd.vote(votes.index, sky.appearance[votes["subject_id"]].to_numpy()) * 1
    return sky, pd.DataFrame({"prob": prob}, sky.galaxies["object_id"].to_numpy()), votes


def prepare(folder, sizes):
    """A state file of each size, and the messages that come next. It resumes if interrupted."""
    sky, priors, votes = simulate(max(sizes))
    with Store(growing := folder / "growing.db", "write") as store:
        if store.note("review") is None:
            upload(store, sky, Knowledge(priors["prob"]))
        for size in (size for size in sizes if not (folder / f"{size}.db").exists()):
            for start in range(count_votes(store), size, SIZES[0]):
                fill(store, votes.iloc[start : start + SIZES[0]])
            Service(store, store, recall_config(store), None).scorer.refresh()  # Stores decisions.
            coming = records.classifications(sky, votes.iloc[size : size + TIMED])
            (folder / f"{size}.jsonl").write_text("\n".join(map(json.dumps, coming)))
            store.copy_to(folder / "partial.db")
            (folder / "partial.db").replace(folder / f"{size}.db")
    growing.unlink()


def upload(store, sky, knowledge=None):
    """Start a campaign, with every galaxy in its pool."""
    config = open_campaign(
        store, Workflows([records.WORKFLOW_ID]), Setup(knowledge=knowledge or Knowledge())
    )
    for table, pooled in ((sky.golds, False), (sky.galaxies, True)):
        metadata = records.subject_metadata(sky, table.index).items()
        Intake(store, config).describe([Description(*item) for item in metadata], pooled=pooled)
    Service(store, store, config, None).review()


def fill(store, votes):
    answers = [json.dumps([{"task": "T0", "value": [records.MARK] * vote}]) for vote in (0, 1)]
    columns = (votes[name].tolist() for name in ("subject_id", "volunteer_id", "session", "vote"))
    ids = (votes.index + records.FIRST_CLASSIFICATION_ID).tolist()
    with store.transaction() as db:
        db.executemany(
            "INSERT INTO classifications VALUES (NULL, ?, 20, '3.10', ?, nullif(max(?, 0), 0), "
            "printf('%064x', ?), '2025-03-01T00:00:00.000Z', ?, ?, NULL, 'caesar', 0, NULL)",
            ((*row, answers[vote], vote) for *row, vote in zip(ids, *columns, strict=True)),
        )
        while log.pack(store):
            pass


def fresh_copy(folder, size):
    for stale in folder.glob("run.db*"):
        stale.unlink()
    return shutil.copy(folder / f"{size}.db", folder / "run.db") if size else folder / "run.db"


def batches(folder, size):
    """Half the votes with the scorer on its own thread, as it is served, and half in lockstep."""
    bodies = (folder / f"{size}.jsonl").read_bytes().splitlines()
    parts = [bodies[start : start + BATCH] for start in range(0, TIMED, BATCH)]
    half = len(parts) // 2
    with Store(fresh_copy(folder, size), "write") as store, Store(store.path) as reader:
        service = Service(store, reader, recall_config(store), None)
        service.scorer.refresh()
        share_interpreter()
        os.sync()
        with timed(f"{size:>10,} stored, each batch scored before the next"):
            for part in parts[:half]:
                service.receive_posts(part)
                service.score()
                service.cache()
        with timed(f"{'':>10} as served, until the last is scored   "):
            workers = [worker for worker in service.workers if worker.name in ("score", "cache")]
            for worker in workers:
                worker.start()
            for part in parts[half:]:
                service.receive_posts(part)
            for worker in workers:
                worker.stopping.set()
            for worker in workers:
                worker.join()
            service.score()
        summary = service.scorer.refresh().campaign.summary()
        assert summary["votes"] + summary["repeat_views"] == count_votes(store) == size + TIMED
        print(f"{'':>10} of all stored, {summary['votes']:,} count; the rest are repeat views")
        began = time.perf_counter()
        service.review()
        print(f"{'':>10} one review, which runs on a timer: {time.perf_counter() - began:.1f} s")


@contextmanager
def timed(name):
    wall, cpu = time.perf_counter(), time.process_time()
    yield
    wall, cpu, votes = time.perf_counter() - wall, time.process_time() - cpu, TIMED // 2
    print(f"{name}: {votes / wall:,.0f} votes/s ({votes / cpu:,.0f} per CPU second)")


def with_experts(folder, size):
    """Looks at the subjects that the stage asks for, and then what a restart and a review cost."""
    with Store(fresh_copy(folder, size), "write") as store, Store(store.path) as reader:
        labels = recall_config(store).updated(votes={"grade_labels": [*"ABCX"]})
        setup = Setup(labels, budgets=Budgets(looks=LOOKS))
        config = open_campaign(store, Workflows(experts=EXPERTS), setup)
        service, rng = Service(store, reader, config, None), np.random.default_rng(1001)
        numbers, scores = (
            count(1),
            service.scorer.refresh().subjects().set_index("subject_id")["score"],
        )
        worth = 2.5 * (rng.random(len(scores)) < scores)  # A lens as often as the crowd says.
        while len((replay := service.scorer.refresh()).stage.queue()):
            wanted = replay.objects.named(replay.stage.queue())["subject_id"].tolist()
            answers = 3 - np.rint(rng.normal(worth[wanted], 0.6)).clip(0, 3).astype(int)
            looks = [
                {"id": next(numbers), "workflow_id": EXPERTS, "subject_id": subject}
                | {"user_id": int(rng.integers(1, 41))}
                | {"annotations": {"T0": [{"task": "T0", "value": answer}]}}
                for subject, answer in zip(wanted, answers.tolist(), strict=True)
            ]
            service.receive_posts([json.dumps(look).encode() for look in looks])
        del replay
        service, seconds = Service(store, reader, config, None), []
        bodies = (folder / f"{size}.jsonl").read_bytes().splitlines()[:BATCH]
        for step in (service.score, service.review, service.review):
            began = time.process_time()
            step()
            seconds.append(time.process_time() - began)
            service.receive_posts([bodies.pop()])
        print(
            f"{service.scorer.refresh().stage.spent:,} looks:",
            "{:.1f} CPU s to replay; a review, {:.1f} with the funnel and {:.1f} without".format(
                *seconds
            ),
        )


async def post(port, bodies, rate):
    """Latencies, counted from when each post was due, so that a stall delays no clock."""
    streams = [await asyncio.open_connection("127.0.0.1", port) for _ in range(CONNECTIONS)]
    start, turns, latencies = time.perf_counter(), enumerate(bodies), []

    async def client(reader, writer):
        for number, body in turns:
            due = start + number / rate if rate else time.perf_counter()
            await asyncio.sleep(due - time.perf_counter())
            head = f"POST /caesar/{TOKEN} HTTP/1.1\r\nHost: a\r\nContent-Length: {len(body)}"
            writer.write(head.encode() + b"\r\n\r\n" + body)
            assert (await reader.readuntil(b"\r\n\r\n")).startswith(b"HTTP/1.1 204")
            latencies.append(time.perf_counter() - due)
        writer.close()

    await asyncio.wait_for(asyncio.gather(*(client(*stream) for stream in streams)), 3 * SECONDS)
    p50, p99 = 1e3 * np.percentile(latencies, [50, 99])
    speed = len(bodies) / (time.perf_counter() - start)
    return f"{speed:,.0f} posts/s, p50 {p50:.1f} ms, p99 {p99:.1f} ms"


def served(folder, size):
    bodies = (folder / f"{size or SIZES[0]}.jsonl").read_bytes().splitlines()
    state = fresh_copy(folder, size)
    os.sync()
    arguments = ("--state", state, "--workflow", records.WORKFLOW_ID)
    with ServiceProcess(arguments, {"SWAP_ENSEMBLE_TOKEN": TOKEN}, folder / "serve.log") as service:
        listening, scored = service.wait_until_up(replayed=False), service.wait_until_up()
        print(f"{size:>10,} stored: takes votes after {listening:.1f} s, scored in {scored:.1f} s")
        paced = RATE * SECONDS
        print("    paced:    ", asyncio.run(post(service.port, bodies[:paced], RATE)))
        print("    flat out: ", asyncio.run(post(service.port, bodies[paced : 2 * paced], None)))
        print(f"    peak memory, with the reviews and posts: {peak_mib(service):,.0f} MiB")
    with Store(state) as store:
        assert count_votes(store) == size + 2 * paced, "The kill lost acknowledged votes."


def peak_mib(service):
    status = Path(f"/proc/{service.process.pid}/status").read_text()
    return int(re.search(r"VmHWM:\s*(\d+)", status)[1]) / 1024


def prepare_features(folder):
    """A pool of every galaxy, their raw scores and random features, and the first votes."""
    sky, _, votes = simulate(TIMED)
    ids = pd.Index(sky.galaxies["object_id"].to_numpy(), name="object_id")
    noise = np.random.default_rng(1001).standard_normal((len(ids), N_FEATURES), np.float32)
    pd.DataFrame(noise, ids).add_prefix("f").reset_index().to_parquet(folder / "features.parquet")
    sky.scores.set_axis(ids).reset_index().to_parquet(folder / "scores.parquet")
    coming = records.classifications(sky, votes.iloc[: RATE * SECONDS])
    (folder / "votes.jsonl").write_text("\n".join(map(json.dumps, coming)))
    with Store(folder / "partial.db", "write") as store:
        upload(store, sky)
    (folder / "partial.db").replace(folder / "pool.db")


def with_features(folder):
    """The ranker is refitted most often during a campaign's first votes, so those are posted."""
    bodies, state = (folder / "votes.jsonl").read_bytes().splitlines(), fresh_copy(folder, "pool")
    tables = ("--scores", folder / "scores.parquet", "--features", folder / "features.parquet")
    arguments = ("--state", state, "--budget", 800_000, *tables)
    with ServiceProcess(arguments, {"SWAP_ENSEMBLE_TOKEN": TOKEN}, folder / "serve.log") as service:
        print(f"    first start, which stores the tables: {service.wait_until_up():.0f} s")
        print("    paced:", asyncio.run(post(service.port, bodies, RATE)))
        posted = time.perf_counter()
        with Store(state) as store:
            while (review := store.note("review"))["spent"] + review["repeat_views"] < len(bodies):
                time.sleep(0.5)
        print(f"    all were scored and reviewed {time.perf_counter() - posted:.0f} s later")
        print(f"    peak memory: {peak_mib(service):,.0f} MiB")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--dir", type=Path, required=True, help="needs 8 GB")
    parser.add_argument("--largest", type=int, default=SIZES[-1], choices=SIZES)
    parser.add_argument("--only", choices=("prepare", "batches", "served", "experts"))
    parser.add_argument("--features", action="store_true", help="raw scores and features instead")
    options = parser.parse_args()
    if options.features:
        (folder := options.dir / "live-features").mkdir(parents=True, exist_ok=True)
        if not (folder / "pool.db").exists():
            prepare_features(folder)
        if options.only != "prepare":
            print(f"With {N_FEATURES} features (targets: 1.5 GiB; takes votes during refits)")
            with_features(folder)
        return
    sizes = [size for size in SIZES if size <= options.largest]
    folder = options.dir / f"live-{options.largest}"
    folder.mkdir(parents=True, exist_ok=True)
    if not (folder / f"{sizes[-1]}.db").exists():
        prepare(folder, sizes)
    logging.disable(logging.INFO)
    if options.only in (None, "batches"):
        print(f"Batches of {BATCH} (target: 20,000 votes/s, flat; kSWAP: 1.2 s at 800,000 stored)")
        for size in sizes:
            batches(folder, size)
    if options.only in (None, "served"):
        print("The service (targets: scored in 15 s and 2 GiB; 1,000 posts/s with p99 under 50 ms)")
        for size in (0, sizes[-1]):
            served(folder, size)
    if options.only in (None, "experts"):
        print(f"With {sizes[0]:,} votes and a budget of {LOOKS:,} looks")
        with_experts(folder, sizes[0])


if __name__ == "__main__":
    main()
