"""Takes in a job's entries from another folder or deployment. Counters are worked out again for this partition."""

from hostwise_core.keys import UrlKey
from hostwise_schemas.changes import IndexEntry
from hostwise_schemas.crawldb import PageLinks, Rejection, UrlRecord
from hostwise_schemas.moving import Imported
from hostwise_status.current import CurrentDocuments
from hostwise_status.records import Records


def take_in(imported: Imported, records: Records, current: CurrentDocuments) -> None:
    """Stores a batch of an imported job. Receiving it twice does no harm."""
    records.tallies.edit(imported.job)  # so that a deletion waits for this partition
    for entry in imported.entries:
        if isinstance(entry, UrlRecord):
            if records.urls.get(key := UrlKey.of(entry.job, entry.url, entry.profile)) is None:
                records.write(key, entry)
                records.tallies.enter_imported(entry)
        elif isinstance(entry, PageLinks):
            records.write_links(entry)
        elif isinstance(entry, Rejection):
            records.reject(entry.job, entry.link)
        elif isinstance(entry, IndexEntry):
            current.take_in(entry)
        else:
            records.tallies.edit(entry.job, entry.seed).counts.update(entry.counts)
