"""Questions, queued turns, background approvals, edits and files, which no earlier log has; and search."""

import sqlalchemy as sa
from alembic import op

from turnlog_migrations.first_messages import fill_from_first_messages

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.add_column("turns", sa.Column("answered", sa.JSON))
    op.create_table(
        "answers",
        sa.Column("conversation_id", sa.Uuid, primary_key=True),
        sa.Column("id", sa.Uuid, primary_key=True),
        sa.Column("turn_id", sa.Uuid, nullable=False),
    )
    op.add_column("approvals", sa.Column("settled_version", sa.Integer))
    op.create_table(
        "replacements",
        sa.Column("conversation_id", sa.Uuid, primary_key=True),
        sa.Column("until_version", sa.Integer, primary_key=True),
        sa.Column("from_version", sa.Integer, nullable=False),
        sa.Column("version", sa.Integer, nullable=False),
        sa.Column("turn_id", sa.Uuid, nullable=False),
    )
    op.create_table(
        "published", sa.Column("workflow", sa.Text, primary_key=True), sa.Column("version", sa.Text, nullable=False)
    )
    op.create_table(
        "files",
        sa.Column("id", sa.Uuid, primary_key=True),
        sa.Column("owner", sa.Text, nullable=False),
        sa.Column("end_user", sa.Text),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("media_type", sa.Text, nullable=False),
        sa.Column("size", sa.Integer, nullable=False),
        sa.Column("expires_at", sa.DateTime(timezone=True)),
        sa.Column("data", sa.LargeBinary, nullable=False),
    )
    # A download reads a file in pieces, and Postgres would inflate a compressed one from its start for each.
    op.execute("ALTER TABLE files ALTER COLUMN data SET STORAGE EXTERNAL")
    op.create_index("files_by_owner", "files", ["owner", "end_user"])
    op.create_index("files_expiring", "files", ["expires_at"], postgresql_where=sa.text("expires_at IS NOT NULL"))
    op.create_table(
        "file_uses",
        sa.Column("conversation_id", sa.Uuid, primary_key=True),
        sa.Column("version", sa.Integer, primary_key=True),
        sa.Column("position", sa.Integer, primary_key=True),
        sa.Column("file_id", sa.Uuid, nullable=False),
    )
    op.create_index("file_uses_by_file", "file_uses", ["file_id"])
    # With a default, Postgres adds the column without rewriting the table.
    op.add_column("conversations", sa.Column("status", sa.Text, nullable=False, server_default="idle"))
    op.alter_column("conversations", "status", server_default=None)
    op.execute("""
        UPDATE conversations SET status = turns.status FROM turns
        WHERE conversations.due_at IS NOT NULL AND turns.conversation_id = conversations.id
        AND turns.last_version IS NULL
    """)
    op.add_column("conversations", sa.Column("title_words", sa.Text))
    op.add_column("conversations", sa.Column("message_words", sa.Text))
    fill_from_first_messages(op.get_bind())
