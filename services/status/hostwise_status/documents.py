"""What an outcome means for a URL's document: new, changed, the same or gone."""

from datetime import UTC, datetime

from hostwise_core import keys
from hostwise_core.catalog import LEFT_THE_SCOPE
from hostwise_core.document_ids import document_id
from hostwise_core.topics import Clock, Outbox, Topic
from hostwise_schemas.changes import Deletion, IndexUpdate
from hostwise_schemas.crawldb import Outcome, UrlRecord
from hostwise_schemas.documents import Document
from hostwise_schemas.jobs import Job
from hostwise_schemas.reasons import Reason
from hostwise_status.current import CurrentDocuments
from hostwise_status.site_losses import SiteLosses, is_held

REPLACED = "replaced"
"""A value of `gone`: the page changed to the same content as others of its site. Sinks keep its old document."""
_HASH_DIGITS = 12
_BY_STATUS: dict[tuple[str, int | None], str] = {
    (Reason.HTTP_CLIENT_ERROR, 404): "not_found",
    (Reason.HTTP_CLIENT_ERROR, 410): "gone",
    (Reason.REDIRECT, 301): "moved",
    (Reason.REDIRECT, 308): "moved",
}
_BY_REASON = (Reason.ROBOTS_DENIED, Reason.SOFT_404, *LEFT_THE_SCOPE)


def why_gone(outcome: Outcome) -> str | None:
    """None for a failure that may be temporary, such as a 5xx, a timeout, a 403 or a firewall's challenge."""
    if outcome.reason in _BY_REASON:
        return outcome.reason
    return outcome.withdrawn or _BY_STATUS.get((outcome.reason, outcome.http_status))


class Documents:
    """Each method changes a record that the caller has copied, and is going to store."""

    def __init__(self, current: CurrentDocuments, losses: SiteLosses, outbox: Outbox, clock: Clock) -> None:
        self._current, self._losses, self._outbox, self._clock = current, losses, outbox, clock

    def note(self, record: UrlRecord, outcome: Outcome, job: Job, *, recrawl: bool = False) -> None:
        # A refresh or a recrawl deletes later, once it knows how much of the site seems gone. What is held stays held.
        waits = job.refreshing or (recrawl and not outcome.reread) or is_held(record)
        if outcome.document and outcome.fingerprint:
            known, fingerprint = bool(record.has_document), outcome.fingerprint
            if not known or (record.fingerprint != fingerprint and record.change != "new"):
                record.change = "changed" if known else "new"
            record.has_document, record.fingerprint, record.gone = True, fingerprint, None
            content = outcome.document.content_hash[:_HASH_DIGITS]
            if record.content not in (None, content):
                confirmed = job.refreshing and job.refresh and job.refresh.confirmed
                if waits and not (confirmed or outcome.reread) and self._losses.replaced_another(record, content):
                    record.gone, record.validators = REPLACED, None
                    return
                record.earlier_content = record.content
            record.content = content
            self._tell_sinks(record, job, outcome.document, known=known, resend=bool(outcome.reread))
        elif outcome.counts and "documents" in outcome.counts:  # from a parser of an earlier release
            record.has_document, record.fingerprint, record.gone = True, None, None
        elif record.has_document and (reason := why_gone(outcome)):
            record.gone, record.validators = reason, None
            if not waits or reason in LEFT_THE_SCOPE:
                self.delete(record, job)
        elif record.has_document and not outcome.reread:
            record.gone = None
        if outcome.read_from is not None:
            record.read_from = outcome.read_from

    def delete(self, record: UrlRecord, job: Job) -> None:
        assert record.gone
        record.has_document, record.fingerprint, record.validators, record.change = False, None, None, "gone"
        record.content = record.earlier_content = None
        name, now = document_id(record.job, record.url), datetime.fromtimestamp(self._clock(), UTC)
        deletion = Deletion(
            id=name, url=record.url, job=record.job, reason=record.gone, deleted_at=f"{now:%Y-%m-%dT%H:%M:%SZ}"
        )
        self._outbox.send(Topic.CHANGES, keys.deletion(name), deletion)
        self._tell_sinks(record, job, None, known=True, resend=False)

    def _tell_sinks(self, record: UrlRecord, job: Job, document: Document | None, *, known: bool, resend: bool) -> None:
        if self._current.enabled:
            update = IndexUpdate(job=job.id, serial=job.born, url=record.url, known=known, resend=resend)
            update.document, update.fingerprint = document, record.fingerprint
            self._current.send(update)

    def ask_for_changes(self, record: UrlRecord) -> None:
        """Makes a waiting record's request conditional, unless sinks still need its document."""
        record.recheck, record.looped = True, None
        if record.has_document and self._current.lacks(record.job, record.url):
            record.validators = None
