"""An index with which a budget reads only the spends of its current period."""

from alembic import op

revision = "0013"
down_revision = "0012"


def upgrade() -> None:
    op.create_index("ix_spends_host_subject_scope_at", "spends", ["host", "subject", "scope", "at"])
