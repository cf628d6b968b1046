"""The name of every Redis key and channel. They are part of the stored format.

A name that ends in a colon is a prefix, and its comment says what follows it. The Lua scripts
write `redis_keys.NAME` too, which `database.py` replaces with the text as it loads them.
"""

# Submissions
SUBMISSION = "nsjudge:submission:"  # + id: a hash, which holds a SubmissionRecord
EVENTS = "nsjudge:events:"  # + id: a list of the tests that a running submission has finished
SEQUENCE = "nsjudge:sequence"  # a counter, which scores the next three
ALL_SUBMISSIONS = "nsjudge:index:all"  # a sorted set of ids
OWNER_SUBMISSIONS = "nsjudge:index:owner:"  # + owner: the same
PROBLEM_SUBMISSIONS = "nsjudge:index:problem:"  # + problem: the same
LEASES = "nsjudge:leases"  # running submissions, scored by when the lease lapses
EXPIRY = "nsjudge:expiry"  # final submissions, scored by when they are removed
CALLBACKS = "nsjudge:callbacks"  # final submissions, scored by when their callback is due
UNFINISHED = "nsjudge:unfinished"  # a hash of counts, by account
DEPTH = "nsjudge:depth"  # a hash of how many are queued, by priority
STORED_BYTES = "nsjudge:stored"  # a hash of how much the submissions and uploads take, by owner

# Batches
BATCH = "nsjudge:batch:"  # + id: a hash
FILLING_BATCHES = "nsjudge:batches:filling"  # those being written, scored by their deadline
ALL_BATCHES = "nsjudge:index:batches:all"  # a list of the newest ids
OWNER_BATCHES = "nsjudge:index:batches:owner:"  # + owner: the same

# Queues and jobs
JOB_FUNCTION = "nsjudge.judge_stored"  # the only function that a job may name
RQ_JOB = "rq:job:"  # + id: RQ's hash
RQ_QUEUE = "rq:queue:"  # + queue: RQ's list of job ids
RQ_QUEUES = "rq:queues"  # RQ's set of those lists
QUEUES = "nsjudge:queues"  # a set of our queues' names
PENDING = "nsjudge:pending:"  # + queue: jobs that no worker has claimed, in order, by their age
JOBLESS_CURSOR = "nsjudge:jobless:cursor"  # how far the search for submissions without a job is
JOBLESS_SEARCHED = "nsjudge:jobless:searched"  # exists for a while after a search on suspicion
UNSERVED = "nsjudge:unserved"  # a hash of how long each queue has had no worker
SWEPT = "nsjudge:swept_ms"  # when lost work was last looked for

# Turns. lua/prelude_turns.lua explains them.
TURNS = "nsjudge:turns:"  # + a JSON array: a rota, the queues of a line, or its jobs in one queue
TURNS_LINES = "nsjudge:turns:lines"  # a hash of each waiting job's line
TURNS_WAITING = "nsjudge:turns:waiting"  # a hash of how many jobs wait, by priority and owner
RUNNING_FOR_OWNER = "nsjudge:running:owner:"  # + owner: workers, scored by when their lease lapses
RUNNING_BELOW_HIGH = "nsjudge:running:below-high"  # the same, for all work that is not `high`

# Workers
WORKERS = "nsjudge:workers"  # a hash of WorkerState, by name
LIVE_WORKERS = "nsjudge:workers:alive"  # names, scored by when the heartbeat lapses
WORKER_LANGUAGES = "nsjudge:workers:languages"  # a hash of languages, by worker
OFFERS = "nsjudge:offers"  # toolchains, scored by when a worker last offered them
RQ_WORKER = "rq:worker:"  # + name: RQ's hash, which `rq info` shows
RQ_WORKERS = "rq:workers"  # RQ's set of those hashes
RQ_QUEUE_WORKERS = "rq:workers:"  # + queue: the same, for one queue
LAST_CLAIM = "nsjudge:claimed:"  # + name: the job that the worker last claimed
RQ_SUSPENDED = "rq:suspended"  # exists between `rq suspend` and `rq resume`

# Problems
PROBLEMS = "nsjudge:problems"  # a hash of the latest version, by name
PROBLEM_NUMBERS = "nsjudge:problems:numbers"  # the same, but it outlives a deletion
PROBLEM_VERSIONS = "nsjudge:problem:versions:"  # + name: a hash of records, by version
PROBLEM_BLOBS = "nsjudge:problem:blobs:"  # + name: a hash of digests, by version
PROBLEM_EXPIRED = "nsjudge:problem:expired:"  # + name: how many submissions expired, by owner

# Blobs
BLOB_SIZES = "nsjudge:blobs:sizes"  # a hash, by digest
BLOB_REFERENCES = "nsjudge:blobs:references"  # a hash of counts, by digest
BLOB_DEADLINES = "nsjudge:blobs:keep"  # digests, scored by when they may be collected
BLOB_OWNERS = "nsjudge:blob:owners:"  # + digest: a set of those who uploaded it
BLOB_CHARGES = "nsjudge:blob:charges:"  # + digest: a hash of the bytes counted for each of them
BLOB_COLLECTING = "nsjudge:blob:collecting:"  # + digest: exists while its file is being removed
BLOB_STORE_ID = "nsjudge:blobs:store"  # random text, which the blob store holds too

# Workspaces. The sorted sets of ids are scored by when each workspace expires.
WORKSPACE = "nsjudge:workspace:"  # + id: a hash
ALL_WORKSPACES = "nsjudge:workspaces:all"  # a sorted set of ids
OWNER_WORKSPACES = "nsjudge:workspaces:owner:"  # + owner: the same
ACCOUNT_WORKSPACES = "nsjudge:workspaces:account:"  # + account: the same, without lost ones
HOST_WORKSPACES = "nsjudge:workspaces:host:"  # + host: the same, without lost ones
WORKSPACE_HOSTS = "nsjudge:workspaces:hosts"  # a hash of states, by name
LIVE_WORKSPACE_HOSTS = "nsjudge:workspaces:hosts:alive"  # names, scored by when the lease lapses
WORKSPACES_SWEPT = "nsjudge:workspaces:swept_ms"  # when dead hosts were last looked for
SNAPSHOT = "nsjudge:snapshot:"  # + id: a hash
OWNER_SNAPSHOTS = "nsjudge:snapshots:owner:"  # + owner: a set of ids
SNAPSHOT_EXPIRY = "nsjudge:snapshots:expiry"  # all ids, scored by when the snapshot is removed

# The API
API_KEYS = "nsjudge:keys"  # a hash, by id
RATE_LIMITS = "nsjudge:rate:"  # + the name of a window: a counter
PARKED = "nsjudge:parked:"  # + a request's digest: the submissions that its retry takes over
AUDIT = "nsjudge:audit"  # a list of the lines that are not yet in the audit log
AUDIT_LOCK = "nsjudge:audit:lock"  # held by the process that is writing them
METRICS = "nsjudge:metrics"  # a hash of counters
PROBE = "nsjudge:probe"  # a key that health writes, and a channel that replicas confirm

# Channels
CHANGED_CHANNEL = "nsjudge:changed"  # carries an id, an id and ":progress", or "callbacks"
RPC_CHANNEL = "nsjudge:line:"  # + format, a colon and an endpoint's name: workspace calls
SHARES_CHANNEL = "nsjudge:shares:"  # + format, a colon and a mailbox's address: shared tests
