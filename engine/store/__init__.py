"""What the service keeps: records in Redis, which is the truth, and large data in a blob store."""

from nsjudge.settings import Settings
from nsjudge.store.api_keys import ApiKeys
from nsjudge.store.audit_queue import AuditQueue
from nsjudge.store.batches import Batches
from nsjudge.store.blobs import Blobs
from nsjudge.store.callback_queue import CallbackQueue
from nsjudge.store.database import Database
from nsjudge.store.jobs import Jobs
from nsjudge.store.parked import ParkedSubmissions
from nsjudge.store.problems import Problems
from nsjudge.store.rate_counters import RateCounters
from nsjudge.store.snapshots import Snapshots
from nsjudge.store.statistics import Statistics
from nsjudge.store.submissions import Submissions
from nsjudge.store.workers import Workers
from nsjudge.store.workspaces import Workspaces


class Store:
    def __init__(self, settings: Settings) -> None:
        assert settings.redis_url is not None
        self.settings = settings
        self.database = Database(settings.redis_url, settings.redis_replicas)
        self.blobs = Blobs(settings, self.database)
        self.submissions = Submissions(settings, self.database, self.blobs)
        self.batches = Batches(settings, self.database)
        self.problems = Problems(settings, self.database, self.blobs)
        self.keys = ApiKeys(self.database)
        self.rate_counters = RateCounters(self.database)
        self.jobs = Jobs(self.database)
        self.workers = Workers(self.database)
        self.workspaces = Workspaces(self.database)
        self.snapshots = Snapshots(settings, self.database)
        self.audit_queue = AuditQueue(self.database)
        self.callback_queue = CallbackQueue(self.database)
        self.parked = ParkedSubmissions(self.database)
        self.statistics = Statistics(self.database)
