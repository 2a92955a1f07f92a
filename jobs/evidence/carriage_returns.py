"""Says whether a run's CSV files hold a carriage return, which release 0.1.0 wrote without quotes."""

from jobs.runtime.job import Run, find_job


def in_a_csv_file(run: Run) -> bool:
    job = find_job(run.spec.job)
    if job is None:
        return False
    files = job.report(run).files
    return any(name.endswith(".csv") and b"\r" in content for name, content in files.items())
