"""Says whether a run's CSV files hold a carriage return, which release 0.1.0 wrote without quotes."""

from jobs.runtime.job import Run, find_job


def in_a_csv_file(run: Run) -> bool:
    job = find_job(run.spec.job)
    if job is None:
        return False
    report = job.report(run)
    tables = [name for name in report.files if name.endswith(".csv")]
    return any(b"\r" in report.files[name] for name in tables)
