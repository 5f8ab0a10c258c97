from swap_ensemble.live import worker


def test_one_slow_step_does_not_pause_a_worker_for_minutes(monkeypatch):
    clock = [0.0]
    monkeypatch.setattr(worker.time, "monotonic", lambda: clock[0])

    def pause_after(seconds):
        def step():
            clock[0] += seconds

        return worker.Worker("review", step, seconds=2, rest=9).attempt()

    assert [pause_after(seconds) for seconds in (0, 0.5, 60)] == [2, 4.5, worker.LONGEST_REST]
