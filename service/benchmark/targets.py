"""The speed and memory that retinaseg aims for."""

from model_store.store import DEFAULTS
from service.benchmark.load import FAST
from service.benchmark.results import Results, Target


def judge(results: Results) -> list[Target]:
    """Each target that applies to this run, with the figure that was measured and whether it meets the target."""
    targets = []

    def target(name: str, measured: float, limit: float, at_least: bool = False) -> None:
        met = measured >= limit if at_least else measured <= limit
        targets.append(Target(name=name, measured=measured, limit=limit, at_least=at_least, met=met))

    lone = {(load.task, load.photograph): load for load in results.loads if load.clients == 1}
    small, large, largest = (lone["vessel", size] for size in ("small", "large", "largest"))
    network = results.networks.shipped[DEFAULTS["vessel"]]
    usual = [load for load in results.loads if load.photograph in ("small", "large")]
    if results.device == "cpu":
        paper = results.networks.paper_size_ms["ag-net"]
        target("A vessel request over a paper-size AG-Net pass", small.median_ms / paper, 0.25)
        if fast := lone.get((FAST, "small")):
            target("A fast vessel request over a paper-size AG-Net pass", fast.median_ms / paper, 0.1)
            target("A fast vessel request over the default's", fast.median_ms / small.median_ms, 0.5)
        if results.cohort_ms:
            target("A cohort's photograph over a paper-size AG-Net pass", results.cohort_ms / paper, 0.27)
        target("A disc-cup request over a vessel request", lone["disc-cup", "small"].median_ms / small.median_ms, 1)
        target("Eager over tuned network time", network.eager_ms / network.tuned_ms, 1.8, at_least=True)
        least = min(times.eager_ms / times.tuned_ms for times in results.networks.shipped.values())
        target("Eager over tuned time, for the network that gains least", least, 1, at_least=True)
        target("Seconds until ready", results.ready_seconds, 15)
        target("Peak memory up to the large photograph, MB", max(load.peak_mb for load in usual), 1500)
        if deep := lone.get(("vessel", "largest, 16 bits")):
            target("Peak memory for a 16-bit PNG of 64 megapixels, MB", deep.peak_mb, 1500)
    else:
        target("Network, ms (on an H100)", network.tuned_ms, 2)
        target("A lone vessel request, ms (on an H100)", small.median_ms, 15.8)
        busiest = max(load.images_per_second for load in usual if load.task == "vessel")
        target("Images a second (on an H100)", busiest, 200, at_least=True)
    for size in [size for task, size in lone if task == "analyse"]:
        separate_ms = lone["vessel, measured", size].median_ms + lone["disc-cup", size].median_ms
        ratio = lone["analyse", size].median_ms / separate_ms
        target(f"/analyse over the two routes together, {size} photograph", ratio, 0.9)
    for cost in results.pixel_work.costs:
        name = f"Processor time around the networks in Pillow decodings: {cost.route}, {cost.photograph} photograph"
        target(name, cost.decodings, 10 if cost.route == "/analyse" else 0.9)
    for scaling in results.pixel_work.scalings:
        if scaling.pixel_workers:
            name = f"Requests a second on two cores over one, with instant networks: {scaling.work}"
            target(name, results.pixel_work.gain(scaling), 1.7, at_least=True)
    added = (large.median_ms - small.median_ms) / results.pillow_decode_ms
    target("What the large JPEG adds, over Pillow's decoding of it", added, 3)
    pixels = largest.megapixels / large.megapixels
    target("Growth of time to 64 megapixels, over that of pixels", largest.median_ms / large.median_ms / pixels, 1)
    target("Growth of memory to 64 megapixels, over that of pixels", largest.peak_mb / large.peak_mb / pixels, 1)
    target("Slowest /health/live under load, ms", max(load.slowest_health_ms for load in results.loads), 50)
    if results.soak_mb:
        target("Memory at the soak's end over its first tenth", results.soak_mb[-1] / results.soak_mb[0], 1.05)
    if results.cohort:
        target("A cohort's memory at 20,000 rows over that at 2,000", results.cohort.memory_growth, 1.15)
        target("A cohort's time a row at 20,000 rows over that at 2,000", results.cohort.time_growth, 1.15)
    return targets
