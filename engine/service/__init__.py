"""What the HTTP API does, without the HTTP: admitting work, finding it, waiting for it.

`core.Service` holds the parts. The API never touches the store, so the records that the service
returns and the errors that it raises are exported here.
"""

from nsjudge.store.batches import item_index
from nsjudge.store.blobs import BlobLost
from nsjudge.store.database import OUTAGE
from nsjudge.store.diagnosis import explain_failure
from nsjudge.store.submission_record import SubmissionRecord
from nsjudge.store.submissions import ANY_FAILURE, Filter
from nsjudge.store.workspaces import WorkspaceRecord
from nsjudge.workspaces.messages import Execute, Written

__all__ = [
    "ANY_FAILURE",
    "OUTAGE",
    "BlobLost",
    "Execute",
    "Filter",
    "SubmissionRecord",
    "WorkspaceRecord",
    "Written",
    "explain_failure",
    "item_index",
]
