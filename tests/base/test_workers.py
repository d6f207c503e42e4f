import threading

from allsharp.base.workers import Workers


def test_one_thread_does_nothing_beside_its_caller():
    started = []
    with Workers(1) as workers:
        assert workers.submit(lambda: threading.Event().wait(0.05)).done()
        for number, _ in enumerate(workers.stream(started.append, range(3), ahead=2), 1):
            assert len(started) == number
