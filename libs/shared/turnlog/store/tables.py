"""The schema. `conversations` and the `DETAILS` follow from `events`; the other tables are the truth.

There are no foreign keys: a projection can be emptied and rebuilt without touching anything else.
"""

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    DateTime,
    Double,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    SmallInteger,
    Table,
    Text,
    Uuid,
    text,
)

metadata = MetaData()
_Id = Uuid(as_uuid=False)
_Time = DateTime(timezone=True)

events = Table(
    "events",
    metadata,
    # Racing writers cannot both add the next event.
    Column("conversation_id", _Id, primary_key=True),
    Column("version", Integer, primary_key=True),
    Column("turn_id", _Id),
    Column("at", _Time, nullable=False),
    Column("data", JSON, nullable=False),
    # All of a large event, whose `data` then holds only its type.
    Column("deflated", LargeBinary),
)

definitions = Table(
    "definitions",
    metadata,
    Column("version", Text, primary_key=True),
    Column("definition", Text, nullable=False),
)

# The definition that a gateway last offered. A queued turn starts on it.
published = Table(
    "published",
    metadata,
    Column("workflow", Text, primary_key=True),
    Column("version", Text, nullable=False),
)

tool_sets = Table(
    "tool_sets",
    metadata,
    Column("digest", Text, primary_key=True),
    Column("specs", Text, nullable=False),
)

api_keys = Table(
    "api_keys",
    metadata,
    Column("id", Text, primary_key=True),
    Column("owner", Text, nullable=False),
    Column("hash", Text, nullable=False, unique=True),
    Column("created_at", _Time, nullable=False),
    Column("revoked_at", _Time),
)

files = Table(
    "files",
    metadata,
    Column("id", _Id, primary_key=True),
    Column("owner", Text, nullable=False),
    Column("end_user", Text),
    Column("name", Text, nullable=False),
    Column("media_type", Text, nullable=False),
    Column("size", Integer, nullable=False),
    # Null once it is known to be in use. From then on it goes with the last conversation that has it.
    Column("expires_at", _Time),
    Column("data", LargeBinary, nullable=False),
    Index("files_by_owner", "owner", "end_user"),
    Index("files_expiring", "expires_at", postgresql_where=text("expires_at IS NOT NULL")),
)

conversations = Table(
    "conversations",
    metadata,
    Column("id", _Id, primary_key=True),
    Column("version", Integer, nullable=False),
    Column("owner", Text, nullable=False),
    Column("end_user", Text),
    Column("workflow", Text, nullable=False),
    Column("session_id", Text, nullable=False),
    Column("one_shot", Boolean, nullable=False),
    # The version from which its log is its own: 1, or in a fork that of `conversation.forked`.
    Column("own_from", Integer, nullable=False),
    Column("title", Text),
    # What a search reads: of a title that was set, and of the first message and the first that completed.
    Column("title_words", Text),
    Column("message_words", Text),
    Column("last_activity", _Time, nullable=False),
    Column("updated_at", _Time, nullable=False),
    Column("status", Text, nullable=False),
    # In the past while a turn runs. Otherwise when a wait expires or a queued turn is due, or null.
    Column("due_at", _Time),
    # The state before the unfinished turn. Loading adds the events after it.
    Column("snapshot", JSON, nullable=False),
    Index("conversations_by_owner", "owner", "last_activity", "id", postgresql_where=text("NOT one_shot")),
    Index(
        "conversations_by_user",
        "owner",
        "end_user",
        "last_activity",
        "id",
        postgresql_where=text("end_user IS NOT NULL"),
    ),
    Index("conversations_by_session", "owner", "session_id"),
    Index("conversations_due", "due_at", postgresql_where=text("due_at IS NOT NULL")),
)

turns = Table(
    "turns",
    metadata,
    Column("conversation_id", _Id, primary_key=True),
    Column("first_version", Integer, primary_key=True),
    Column("id", _Id, nullable=False),
    Column("started_at", _Time, nullable=False),
    Column("last_version", Integer),
    # Counted over completed turns, and over those that produced a plan.
    Column("number", Integer),
    Column("plan_number", Integer),
    Column("answer_version", Integer),
    Column("status", Text, nullable=False),
    Column("workflow_version", Text, nullable=False),
    # The questions and answers of a completed turn that had any.
    Column("answered", JSON),
    Index("turns_by_id", "id"),
)

# A repeated message is looked up by its id, which for an answer is not its turn's.
answers = Table(
    "answers",
    metadata,
    Column("conversation_id", _Id, primary_key=True),
    Column("id", _Id, primary_key=True),
    Column("turn_id", _Id, nullable=False),
)

approvals = Table(
    "approvals",
    metadata,
    Column("conversation_id", _Id, primary_key=True),
    Column("id", _Id, primary_key=True),
    Column("open", Boolean, nullable=False),
    Column("expires_at", _Time, nullable=False),
    Column("view", JSON, nullable=False),
    # Of the event that ended a background approval, which is not among its turn's.
    Column("settled_version", Integer),
    Index("approvals_open", "expires_at", "id", postgresql_where=text("open")),
)

thread_entries = Table(
    "thread_entries",
    metadata,
    Column("conversation_id", _Id, primary_key=True),
    Column("version", Integer, primary_key=True),
    Column("turn_version", Integer, nullable=False),
    Column("thread_id", _Id, nullable=False),
    Column("thread_agent", Text),
    Column("parent_id", _Id),
    Column("author", Text),
    Column("messages", JSON, nullable=False),
)

# From `version` on, the turns that started at `from_version` or later, and before `until_version`, are replaced.
replacements = Table(
    "replacements",
    metadata,
    Column("conversation_id", _Id, primary_key=True),
    Column("until_version", Integer, primary_key=True),
    Column("from_version", Integer, nullable=False),
    Column("version", Integer, nullable=False),
    Column("turn_id", _Id, nullable=False),
)

file_uses = Table(
    "file_uses",
    metadata,
    Column("conversation_id", _Id, primary_key=True),
    Column("version", Integer, primary_key=True),
    Column("position", Integer, primary_key=True),
    Column("file_id", _Id, nullable=False),
    Index("file_uses_by_file", "file_id"),
)

feedback = Table(
    "feedback",
    metadata,
    Column("conversation_id", _Id, primary_key=True),
    Column("turn_id", _Id, primary_key=True),
    Column("by_user", Boolean, primary_key=True),
    Column("score", SmallInteger, nullable=False),
    Column("version", Integer, nullable=False),
)

spending = Table(
    "spending",
    metadata,
    Column("conversation_id", _Id, primary_key=True),
    Column("at", _Time, nullable=False),
    Column("cost", Double, nullable=False),
    Column("input", BigInteger),
    Column("cached", BigInteger),
    Column("output", BigInteger),
    Column("turn_version", Integer, primary_key=True),
    Column("calls", Integer, nullable=False),
    Column("unpriced_calls", Integer, nullable=False),
    Column("position", SmallInteger, primary_key=True),
    Column("model", Text, nullable=False),
)

DETAILS = (turns, feedback, spending, answers, file_uses, replacements, approvals, thread_entries)
"""The projections beside `conversations`. Each has a `conversation_id`."""
ID_COLUMNS = (events.c.conversation_id, conversations.c.id, *(table.c.conversation_id for table in DETAILS))
