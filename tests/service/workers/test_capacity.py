import threading
from concurrent.futures import ThreadPoolExecutor

from service.workers.capacity import SizeClassSemaphore
from tests.support.serving import until


def test_a_small_claim_passes_large_ones_which_run_one_at_a_time():
    semaphore, entered, release = SizeClassSemaphore(48), [], threading.Event()

    def hold(amount):
        with semaphore.claim(amount):
            entered.append(amount)
            release.wait()

    with ThreadPoolExecutor(8) as threads:
        try:
            for _ in range(6):
                threads.submit(hold, 384)
            until(lambda: entered)
            threads.submit(hold, 12)
            until(lambda: 12 in entered)
            assert entered == [384, 12]
        finally:
            release.set()
    assert len(entered) == 7
