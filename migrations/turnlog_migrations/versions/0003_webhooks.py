"""Webhooks, and the outbox of their deliveries."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    time = sa.DateTime(timezone=True)
    op.create_table(
        "webhooks",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("owner", sa.Text, nullable=False),
        sa.Column("url", sa.Text, nullable=False),
        sa.Column("secret", sa.Text, nullable=False),
        sa.Column("event_types", sa.ARRAY(sa.Text), nullable=False),
        sa.Column("created_at", time, nullable=False),
        sa.Index("webhooks_by_owner", "owner"),
    )
    op.create_table(
        "webhook_deliveries",
        sa.Column("id", sa.Uuid, primary_key=True),
        sa.Column("webhook_id", sa.Text, nullable=False),
        sa.Column("conversation_id", sa.Uuid, nullable=False),
        sa.Column("event_type", sa.Text, nullable=False),
        sa.Column("body", sa.Text, nullable=False),
        sa.Column("created_at", time, nullable=False),
        sa.Column("status", sa.Text, nullable=False),
        sa.Column("attempts", sa.Integer, nullable=False),
        sa.Column("last_result", sa.Text),
        sa.Column("queued_at", time, nullable=False),
        sa.Column("next_at", time),
        sa.Column("finished_at", time),
        sa.Index("webhook_deliveries_due", "webhook_id", "next_at", postgresql_where=sa.text("next_at IS NOT NULL")),
        sa.Index("webhook_deliveries_finished", "finished_at", postgresql_where=sa.text("finished_at IS NOT NULL")),
        sa.Index("webhook_deliveries_by_conversation", "conversation_id"),
    )
    # Deliveries go with their log, whatever deletes it.
    # A cascading key to `events` would be checked for every event, and `conversations` may be emptied for a replay.
    op.execute("""
        CREATE OR REPLACE FUNCTION delete_webhook_deliveries() RETURNS trigger LANGUAGE plpgsql AS $$
        BEGIN
            DELETE FROM webhook_deliveries WHERE conversation_id = OLD.conversation_id;
            RETURN NULL;
        END $$
    """)
    op.execute("""
        CREATE TRIGGER delete_webhook_deliveries AFTER DELETE ON events
        FOR EACH ROW WHEN (OLD.version = 1) EXECUTE FUNCTION delete_webhook_deliveries()
    """)
