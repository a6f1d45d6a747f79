"""The retry limits that the worker and its supervisor share."""

# The backoff after a worker failure. `lexpand worker` retries at once.
FAILURE_RETRY_SECONDS = 120
# The backoff while the store is unavailable.
OUTAGE_RETRY_SECONDS = 5
# A passage is quarantined after it was being encoded during this many failures, the last two alone. With fewer, a
# worker that is often killed externally would sometimes quarantine a valid passage.
MAX_PASSAGE_FAILURES = 4
# The supervisor stops restarting a worker after this many crashes without progress.
MAX_WORKER_CRASHES = MAX_PASSAGE_FAILURES + 1
